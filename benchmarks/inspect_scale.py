"""Time and peak memory of `uneven inspect` on generated votes, beside crowd-kit's majority vote and alpha.

    pip install crowd-kit
    python benchmarks/inspect_scale.py [--peer-python PYTHON]

The file has a row per vote, five votes per item, three classes and 2,000 annotators. Each contender reads it in
a process of its own. The peer is run on the smaller file only.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import page
import polars as pl

SECONDS, GIGABYTES, GROWTH = 10, 1.0, 12
PEER = """
import json, sys, pandas
from crowdkit.aggregation import MajorityVote
from crowdkit.metrics.data import alpha_krippendorff
votes = pandas.read_csv(sys.argv[1], usecols=["id", "worker", "label"]).rename(columns={"id": "task"})
MajorityVote().fit_predict(votes)
print(json.dumps({"krippendorff_alpha": alpha_krippendorff(votes)}))
"""


def write_votes(path, votes):
    rng, item = np.random.default_rng(0), np.arange(votes) // 5
    label = np.where(rng.random(votes) < 0.6, item % 3, rng.integers(3, size=votes))
    worker = (rng.integers(2000, size=votes // 5)[item] + np.arange(votes) % 5 * 17) % 2000
    pl.LazyFrame({"id": item, "worker": worker, "label": label}).with_columns(
        pl.format("w{}", "worker").alias("worker"),
        pl.col("label").replace_strict({0: "negative", 1: "neutral", 2: "positive"}),
        text=pl.format("This is review number {}, which is about as long as a short sentence.", "id"),
    ).sink_csv(path)


def measure(name, *command):
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    seconds, peak = time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    row = {"run": name, "seconds": f"{seconds:.1f}", "GB": f"{peak:.2f}"}
    page.publish("large files", [row | {"alpha": f"{json.loads(output)['krippendorff_alpha']:.4f}"}])
    return seconds, peak


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=sys.executable, help="An interpreter that has crowd-kit.")
    peer = parser.parse_args().peer_python
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "votes.csv"
        ours = (sys.executable, "-m", "uneven", "inspect", file, "--json")
        write_votes(file, 10**6)
        small, peak = measure("uneven, 1,000,000 votes", *ours)
        theirs, _ = measure("crowd-kit, 1,000,000 votes", peer, "-c", PEER, file)
        write_votes(file, 10**7)
        large, _ = measure("uneven, 10,000,000 votes", *ours)
    print(f"crowd-kit takes {theirs / small:.1f} times as long. Ten times the votes take {large / small:.1f} times.")
    sys.exit(small > SECONDS or peak > GIGABYTES or large > GROWTH * small)
