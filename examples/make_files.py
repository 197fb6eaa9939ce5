"""Writes the files that the how-tos use into the current folder. It needs `pip install '.[demo]'`.

The words and their ten ratings each are real: people gave them for VADER's lexicon (Hutto and Gilbert 2014, MIT
licence). Some of the words are offensive. The lexicon does not say who rated what, so all else is made up:

- The annotators' names and teams. Team `night` is shifted one step down the scale, and `guesser` answers at random.
- The column `llm`. It is one more person's rating, with half of the neutral ones turned positive.
  `stand_in_endpoint.py` serves it in place of a real LLM.
- The two questions of `rubric.csv`. They are the sign and the size of each rating.
- The systems `alpha`, `beta` and `gamma`, as if they had been asked for kind words. Their judge adds 2 for `gamma`.
"""

import json
import random
import shutil
from importlib.resources import files
from pathlib import Path

import polars as pl

CLASSES = ("negative", "neutral", "positive")
PEOPLE = [f"p{number:02}" for number in range(1, 25)]
NIGHT_TEAM = PEOPLE[12:]
GUIDELINE = """instructions = "You are rating single English words."

[questions.tone]
wording = "What feeling does the word carry?"
classes = { negative = "An unpleasant one.", neutral = "None, or both.", positive = "A pleasant one." }
"""

rng = random.Random(0)


def read_lexicon():
    lines = (files("vaderSentiment") / "vader_lexicon.txt").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if line)
    by_stem = {
        word[:5]: (word, json.loads(ratings)) for word, _, _, ratings in rows if word.isalpha() and len(word) > 3
    }
    words = list(by_stem.values())  # one of each stem, or `abandoned` would give `abandon` away
    rng.shuffle(words)
    return words


def class_of(rating):
    return CLASSES[(rating > 0) - (rating < 0) + 1]


def votes_table(words, votes_for):
    cells = [";".join(map(class_of, ratings[: votes_for(at)])) for at, (_, ratings) in enumerate(words)]
    return pl.DataFrame({"text": [word for word, _ in words], "votes": cells})


def crowd_rows(words, *, with_oddities):
    for number, (word, ratings) in enumerate(words, 1):
        for person, rating in zip(rng.sample(PEOPLE, 5), ratings, strict=False):
            shift = -1 if with_oddities and person in NIGHT_TEAM else 0
            yield {"id": number, "text": word, "annotator": person, "label": class_of(rating + shift)}
        if with_oddities and number % 6 == 0:
            yield {"id": number, "text": word, "annotator": "guesser", "label": rng.choice(CLASSES)}


def label_studio_tasks(words):
    tasks = {}
    for row in crowd_rows(words, with_oddities=False):
        task = tasks.setdefault(row["id"], {"id": row["id"], "data": {"text": row["text"]}, "annotations": []})
        result = {"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": [row["label"]]}}
        task["annotations"].append({"completed_by": int(row["annotator"][1:]), "result": [result]})
    return list(tasks.values())


def with_llm(words, voted):
    answers = [class_of(ratings[-1]) for _, ratings in words]
    answers = ["positive" if answer == "neutral" and rng.random() < 0.5 else answer for answer in answers]
    unvoted = ({"id": number, "text": word} for number, (word, _) in enumerate(words[voted:], voted + 1))
    rows = [*crowd_rows(words[:voted], with_oddities=False), *unvoted]
    return pl.DataFrame([row | {"llm": answers[row["id"] - 1]} for row in rows])


RUBRIC = """instructions = "You are reading single words."

[questions.tone]
wording = "Is the word pleasant?"
ordinal = true
classes = { negative = "It is unpleasant.", neutral = "It is neither.", positive = "It is pleasant." }

[questions.strength]
wording = "How strong is the feeling?"
classes = { mild = "It is mild.", strong = "It is strong." }
"""


def rubric_rows(words):
    own = random.Random(0)
    for word, ratings in words:
        for person, rating in zip(own.sample(PEOPLE[:6], 4), ratings, strict=False):
            strength = "strong" if abs(rating) > 1 else "mild"
            yield {"text": word, "annotator": person, "tone": class_of(rating), "strength": strength}


def rated_systems(words):
    own = random.Random(0)
    rows = []
    for system, kindness in {"alpha": 0.45, "beta": 0.25, "gamma": 0.15}.items():
        weights = [2 ** (kindness * sum(ratings) / 10) for _, ratings in words]
        for at, (word, ratings) in enumerate(own.choices(words, weights, k=400)):
            votes = ";".join(map(str, ratings[:3])) if at < 80 else None
            judge = min(4, ratings[-1] + 2 * (system == "gamma"))
            rows.append({"id": f"{system}-{at}", "system": system, "text": word, "votes": votes, "judge": judge})
    return pl.DataFrame(rows)


def main():
    words = read_lexicon()
    test, bound, known, new = words[:300], words[300:900], words[900:1500], words[1500:]
    votes_table(known, lambda at: 5 if at % 4 == 0 else 1).write_csv("votes.csv")
    votes_table(test, lambda at: 10).write_csv("test.csv")
    votes_table(bound, lambda at: 10).write_csv("more-votes.csv")
    Path("new.txt").write_text("".join(f"{word}\n" for word, _ in new), encoding="utf-8")
    Path("export.json").write_text(json.dumps(label_studio_tasks(known)))
    pl.DataFrame(list(crowd_rows(known, with_oddities=True))).write_csv("crowd.csv")
    teams = ["night" if person in NIGHT_TEAM else "day" for person in PEOPLE]
    pl.DataFrame({"annotator": PEOPLE, "team": teams}).write_csv("people.csv")
    Path("rubric.toml").write_text(RUBRIC)
    pl.DataFrame(list(rubric_rows(known))).write_csv("rubric.csv")
    rated_systems(words).write_csv("systems.csv")
    answered = with_llm(known + new, voted=200)
    answered.write_csv("with-llm.csv")
    answered.select("id", "text").unique(maintain_order=True).write_csv("texts.csv")
    answered.drop("llm").drop_nulls().write_csv("some-votes.csv")
    Path("tone.toml").write_text(GUIDELINE)
    shutil.copy(Path(__file__).with_name("stand_in_endpoint.py"), ".")


if __name__ == "__main__":
    main()
