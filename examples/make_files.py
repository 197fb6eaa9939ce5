"""Writes the files that the how-tos use into the current folder. It fetches 2.5 MB with pip.

The sentences and their 20 ratings each are real. They are from product reviews (Hu and Liu 2004) and, in `tuesday.txt`,
from editorials. People rated them from -4 to 4 for VADER (Hutto and Gilbert 2014, MIT licence). The data does not say
who rated what, so all else is made up:

- The annotators' names and teams. Team `night` is shifted one step down the scale, and `guesser` answers at random.
- The LLM's answers. Each is one more person's rating, with half of the neutral ones turned positive.
- The two questions of `rubric.csv`. They are the sign and the size of each rating.
- The systems `alpha`, `beta` and `gamma`, as if they had been asked for kind words. Their judge adds 2 for `gamma`.
"""

import json
import random
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import polars as pl

SOURCE = "vaderSentiment==3.3.2 --hash=sha256:5d7c06e027fc8b99238edb0d53d970cf97066ef97654009890b83703849632f9"
CLASSES = ("negative", "neutral", "positive")
PEOPLE = [f"p{number:02}" for number in range(1, 25)]
NIGHT_TEAM = PEOPLE[12:]
GUIDELINE = """instructions = "You are reading sentences from reviews of electronic goods."

[questions.tone]
wording = "What does the writer think of the product?"
classes = { negative = "They dislike it.", neutral = "Mixed, or no opinion.", positive = "They like it." }
"""
SECOND_QUESTION = """
[questions.strength]
wording = "How strong is the feeling?"
classes = { mild = "It is mild.", strong = "It is strong." }
"""

rng = random.Random(0)


def fetch_corpora():
    """The lines of each file. Only the package's source archive has them."""
    with tempfile.TemporaryDirectory() as folder:
        (wanted := Path(folder, "requirements.txt")).write_text(SOURCE)
        pip = [sys.executable, "-m", "pip", "download", "-qq", "--no-deps", "--no-binary", "vaderSentiment"]
        subprocess.run([*pip, "-r", wanted, "-d", folder], check=True)
        with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as package:
            inner = package.extractfile("vaderSentiment-3.3.2/additional_resources/hutto_ICWSM_2014.tar.gz")
            with tarfile.open(fileobj=inner) as corpora:
                files = {
                    Path(name).stem: corpora.extractfile(name) for name in corpora.getnames() if "Snippets" in name
                }
                return {name: file.read().decode().strip().split("\n") for name, file in files.items()}


def rated_sentences(corpora, name):
    """Each short sentence once, with its ratings, in a random order."""
    texts = (line.split("\t")[2].strip() for line in corpora[f"{name}Snippets_GroundTruth"])
    ratings = (json.loads(line.split("\t")[3]) for line in corpora[f"{name}Snippets_anonDataRatings"])
    short = {
        text: rng.sample(own, 20) for text, own in zip(texts, ratings, strict=True) if 3 <= len(text.split()) <= 30
    }
    return rng.sample(list(short.items()), len(short))


def class_of(rating):
    return CLASSES[(rating > 0) - (rating < 0) + 1]


def votes_table(sentences, votes_for):
    cells = [";".join(map(class_of, ratings[: votes_for(at)])) for at, (_, ratings) in enumerate(sentences)]
    return pl.DataFrame({"text": [text for text, _ in sentences], "votes": cells})


def crowd_rows(sentences, *, with_oddities):
    for number, (text, ratings) in enumerate(sentences, 1):
        for person, rating in zip(rng.sample(PEOPLE, 5), ratings, strict=False):
            shift = -1 if with_oddities and person in NIGHT_TEAM else 0
            yield {"id": number, "text": text, "annotator": person, "label": class_of(rating + shift)}
        if with_oddities and number % 6 == 0:
            yield {"id": number, "text": text, "annotator": "guesser", "label": rng.choice(CLASSES)}


def label_studio_tasks(sentences):
    tasks = {}
    for row in crowd_rows(sentences, with_oddities=False):
        task = tasks.setdefault(row["id"], {"id": row["id"], "data": {"text": row["text"]}, "annotations": []})
        result = {"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": [row["label"]]}}
        task["annotations"].append({"completed_by": int(row["annotator"][1:]), "result": [result]})
    return list(tasks.values())


def stand_ins_answers(ratings):
    votes = list(map(class_of, ratings))
    llm = "positive" if votes[-1] == "neutral" and rng.random() < 0.5 else votes[-1]
    return {"people": votes[:-1], "llm": llm}


def rubric_rows(sentences):
    for text, ratings in sentences:
        for person, rating in zip(rng.sample(PEOPLE[:6], 4), ratings, strict=False):
            strength = "strong" if abs(rating) > 1 else "mild"
            yield {"text": text, "annotator": person, "tone": class_of(rating), "strength": strength}


def rated_systems(sentences):
    for system, kindness in {"alpha": 0.6, "beta": 0.25, "gamma": 0.1}.items():
        weights = [2 ** (kindness * sum(ratings) / 20) for _, ratings in sentences]
        for at, (text, ratings) in enumerate(rng.choices(sentences, weights, k=400)):
            votes = ";".join(map(str, ratings[:3])) if at < 80 else None
            judge = min(4, ratings[-1] + 2 * (system == "gamma"))
            yield {"id": f"{system}-{at}", "system": system, "text": text, "votes": votes, "judge": judge}


def write_lines(name, sentences):
    Path(name).write_text("".join(f"{text}\n" for text, _ in sentences), encoding="utf-8")


def main():
    corpora = fetch_corpora()
    reviews = rated_sentences(corpora, "amazonReview")
    test, bound, known, new, later = (
        reviews[:300],
        reviews[300:900],
        reviews[900:1500],
        reviews[1500:2100],
        reviews[2100:2700],
    )

    votes_table(known, lambda at: 5 if at % 4 == 0 else 1).write_csv("votes.csv")
    votes_table(test, lambda at: 10).write_csv("test.csv")
    votes_table(bound, lambda at: 10).write_csv("more-votes.csv")
    write_lines("new.txt", new)
    write_lines("monday.txt", later)
    write_lines("tuesday.txt", rated_sentences(corpora, "nytEditorial")[:300])

    Path("export.json").write_text(json.dumps(label_studio_tasks(known)))
    pl.DataFrame(list(crowd_rows(known, with_oddities=True))).write_csv("crowd.csv")
    teams = ["night" if person in NIGHT_TEAM else "day" for person in PEOPLE]
    pl.DataFrame({"annotator": PEOPLE, "team": teams}).write_csv("people.csv")
    Path("rubric.toml").write_text(GUIDELINE + SECOND_QUESTION)
    pl.DataFrame(list(rubric_rows(known))).write_csv("rubric.csv")
    pl.DataFrame(list(rated_systems(reviews))).write_csv("systems.csv")

    pl.DataFrame({"text": [text for text, _ in known + new]}).with_row_index("id", 1).write_csv("texts.csv")
    pl.DataFrame(list(crowd_rows(known[:200], with_oddities=False))).write_csv("some-votes.csv")
    Path("tone.toml").write_text(GUIDELINE)
    Path("stand-ins.json").write_text(json.dumps({text: stand_ins_answers(ratings) for text, ratings in reviews}))
    for script in Path(__file__).parent.glob("stand_in_*.py"):
        shutil.copy(script, ".")


if __name__ == "__main__":
    main()
