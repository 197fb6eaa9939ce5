"""A stand-in for your annotators. It fills in a work list, or a folder of sheets, with the sentences' real ratings.

python stand_in_people.py PATH
"""

import json
import sys
from pathlib import Path

import polars as pl

ANSWERS = json.loads(Path("stand-ins.json").read_text())


def fill_in(path, person):
    rows = pl.read_csv(path, infer_schema=False).to_dicts()
    for row in rows:
        votes = ANSWERS[row["text"].removeprefix("'")]["people"]
        if "votes_wanted" in row:
            row["votes"] = ";".join(votes[-int(row["votes_wanted"]) :])
        else:
            row["votes_tone"] = votes[person]
    pl.DataFrame(rows).write_csv(path)


if __name__ == "__main__":
    given = Path(sys.argv[1])
    for person, path in enumerate(sorted(given.glob("*.csv")) if given.is_dir() else [given]):
        fill_in(path, person)
