"""A small team's round: the plan, the sheets, and reading them back."""

import json
import shutil
import subprocess
from collections import Counter
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import uneven
from uneven.data import draws
from uneven.data.team import Team

PEOPLE = ["ann", "bob", "cy"]
WORDS = ["good", "great", "fine", "bad", "awful", "poor"]
GUIDELINE = """
instructions = "Read <b>all</b> of it."
[questions.food]
wording = "How was the food, for $5?"
ordinal = true
classes = { bad = "They disliked it.", "so, so" = "Mixed.", good = "They liked it." }
[questions.problems]
task = "tick"
classes = ["wait", "price", "noise"]
"""


@pytest.fixture
def texts(tmp_path):
    rng = np.random.default_rng(0)
    words = rng.integers(len(WORDS), size=400)
    texts = [f"{' '.join(rng.choice(['the', 'film', 'day'], 4))} {at} {WORDS[word]}" for at, word in enumerate(words)]
    pl.DataFrame({"id": [f"t{at}" for at in range(400)], "text": texts}).write_csv(tmp_path / "texts.csv")
    return tmp_path / "texts.csv"


def sheets_in(folder):
    return {path.stem: pl.read_csv(path, infer_schema=False) for path in sorted(folder.glob("*.csv"))}


def fill(folder, **columns):
    by_word = pl.when(pl.col("text").str.contains("good|great|fine")).then(pl.lit("pos")).otherwise(pl.lit("neg"))
    for name, sheet in sheets_in(folder).items():
        sheet.with_columns(**(columns or {"votes": by_word})).write_csv(folder / f"{name}.csv")


def planned(cli, *arguments):
    return cli("plan", *arguments, "--encoder", "characters", "--json").json


def votes_of(data):
    names = data.annotators["name"].gather(data.votes["annotator"])
    labels = [";".join(data.classes[at] for at in own) for own in data.votes["labels"]]
    return sorted(zip(data.items["id"].gather(data.votes["item"]), names, labels, strict=True))


@pytest.fixture
def round1(cli, texts, tmp_path):
    planned(cli, texts, "--classes", "neg,pos", "--budget", 90, "--people", "ann,bob,cy", "-o", tmp_path / "round1")
    return tmp_path / "round1"


@pytest.mark.parametrize("options", [[], ["--strategy", "random"], ["--goal", "items"], ["--item-cost", 2]])
def test_a_second_round_asks_nobody_twice_and_all_pairs_overlap(cli, texts, round1, tmp_path, options):
    first = sheets_in(round1)
    assert {name: len(sheet) for name, sheet in first.items()} == dict.fromkeys(PEOPLE, 30)
    assert first["ann"].columns == ["id", "text", "votes", "notes", "sheet_of", "drawn"]
    assert len({tuple(sheet["id"]) for sheet in first.values()}) == 3
    fill(round1)
    round2 = tmp_path / "round2"
    found = planned(cli, texts, round1, "--budget", 150, "--people", "Ann,bob,cy", "-o", round2, *options)
    assert not found["is_pilot"]
    assert 148 <= found["options"][0]["cost"] <= 150
    second = {name: set(sheet["id"]) for name, sheet in sheets_in(round2).items()}
    assert second == {name: {each["id"] for each in found["work"] if name in each["people"]} for name in PEOPLE}
    assert np.ptp(list(map(len, second.values()))) <= 1
    assert all(second[name].isdisjoint(first[name]["id"]) for name in PEOPLE)
    assert all(len(second[one] & second[other]) >= 5 for one, other in combinations(PEOPLE, 2))
    fill(round2)
    data = uneven.read(texts, round1, round2)
    assert (len(data), data.sizes()["votes"]) == (400, 90 + sum(each["votes"] for each in found["work"]))
    picked = {each["id"] for each in found["work"] if each["drawn"] == draws.CHOSEN}
    assert set(data[draws.chosen(data)].ids) == picked
    assert draws.marked(data, draws.RANDOM).sum() == 30 + len(found["work"]) - len(picked)


def test_without_people_the_few_who_voted_limit_the_votes(cli, texts, round1):
    fill(round1)
    found = planned(cli, texts, round1, "--budget", 100)
    assert {each["id"] for each in found["work"]}.isdisjoint(sheets_in(round1)["ann"]["id"])
    assert max(each["votes"] for each in found["work"]) == 3
    assert "The votes name only 'ann', 'bob', 'cy'" in " ".join(found["notes"]).replace(" and", ",")
    assert sum(each["votes"] for each in planned(cli, round1, "--budget", 60)["work"]) == 0
    assert sum(each["votes"] for each in planned(cli, round1, "--budget", 60, "--people", "any")["work"]) == 60


def test_the_overlap_is_enough_for_the_stand_in_test_or_its_cost_is_stated(cli, texts, tmp_path):
    table = pl.read_csv(texts).with_columns(llm=pl.when(pl.col("text").str.contains("g")).then(pl.lit("pos")))
    old = pl.Series(["pos;pos", "neg;pos", "neg;neg"] * 10 + [None] * 370)
    table.with_columns(pl.col("llm").fill_null("neg"), votes=old).write_csv(texts)
    options = [texts, "--machine", "llm", "--people", "ann,bob,cy,di"]
    assert "takes a budget of 120" in planned(cli, *options, "--budget", 119)["notes"][-1]
    assert "is enough to test" in planned(cli, *options, "--budget", 150, "-o", tmp_path / "round")["notes"][-1]
    fill(tmp_path / "round")
    record = uneven.inspect(uneven.read(texts, tmp_path / "round", machine="llm")).machines["llm"]
    assert (record.lacking, record.annotators) == (None, 4)


@pytest.mark.parametrize("people", [2, 3, 7, 12])
def test_loads_are_equal_and_every_pair_meets(people):
    rng = np.random.default_rng(people)
    answered = (rng.random((300, people)) < 0.3) & (rng.random((300, 1)) < 0.5)
    votes = np.minimum(rng.integers(1, 4, 300), (~answered).sum(axis=1))
    takes = Team(tuple(map(str, range(people))), answered).assigned(np.arange(300), votes, 0)
    assert (takes.sum(axis=1) == votes).all()
    assert not (takes & answered).any()
    assert np.ptp(takes.sum(axis=0)) <= 1
    assert (takes.T @ takes).all()


def test_sheets_are_read_as_people_leave_them(texts, round1):
    fill(round1)
    sheets = sheets_in(round1)
    expected = pl.concat(sheets.values()).select("id", "sheet_of", "votes").rows()
    half = sheets["ann"].with_columns(pl.when(pl.int_range(30) < 15).then("votes"), label=pl.lit("mine"), notes="text")
    half.sort("id").write_csv(round1 / "ann (done).csv", separator=";")
    (round1 / "ann.csv").unlink()
    sheets["bob"].drop("sheet_of", "drawn", "notes").with_columns(pl.col("votes").str.to_uppercase()).write_csv(
        round1 / "bob.csv"
    )
    (round1 / "~$cy.xlsx").write_text("lock")
    for sources in ([round1], list(round1.glob("[a-z]*"))):
        data = uneven.read(texts, *sources)
        assert votes_of(data) == sorted(expected[:15] + expected[30:])
        assert (len(data), data.classes, draws.marked(data, draws.RANDOM).sum()) == (400, ("neg", "pos"), 30)
    assert draws.marked(uneven.read(round1 / "bob.csv"), draws.RANDOM).all()


def test_a_sheet_is_read_without_its_folder(round1, tmp_path):
    fill(round1)
    data = uneven.read(shutil.copy(round1 / "cy.csv", tmp_path / "back.csv"))
    assert Counter(name for _, name, _ in votes_of(data)) == {"cy": 30}


@pytest.mark.parametrize("typed", ["postive", "neg; pos"])
def test_a_label_that_is_no_class_names_its_sheet_and_row(texts, round1, typed):
    fill(round1)
    sheet = sheets_in(round1)["bob"]
    sheet[4, "votes"] = typed
    sheet.write_csv(round1 / "bob.csv")
    for options in ({}, {"missing": "skip"}):
        with pytest.raises(uneven.UnevenError, match=rf"bob\.csv, line 6: the label '{typed}' is not among"):
            uneven.read(texts, round1, **options)
    assert uneven.read(texts, round1, rename={typed: "pos"}).sizes()["votes"] == 90
    assert uneven.read(texts, round1, missing=typed).sizes()["votes"] == 89
    assert len(uneven.read(texts, round1, classes=["neg", "pos", typed]).classes) == 3


def test_all_sheets_bad_labels_are_listed_at_once(round1):
    fill(round1)
    for name in ("ann", "cy"):
        sheet = sheets_in(round1)[name]
        sheet[2, "votes"] = f"{name}s typo"
        sheet.write_csv(round1 / f"{name}.csv")
    with pytest.raises(uneven.UnevenError, match=r"(?s)ann\.csv, line 4.*'cys typo', at .*cy\.csv, line 4"):
        uneven.read(round1)


def test_a_sheet_with_one_column_sorted_is_refused(round1):
    fill(round1)
    sheet = sheets_in(round1)["bob"].with_columns(pl.col("text").sort())
    sheet.write_csv(round1 / "bob.csv")
    with pytest.raises(uneven.UnevenError, match=r"bob\.csv, line \d+: the id .* another item's text"):
        uneven.read(round1)
    sheet.with_columns(id=None).write_csv(round1 / "bob.csv")
    assert uneven.read(round1).sizes()["votes"] == 90


def test_a_sheet_without_answers_is_named(round1, caplog):
    fill(round1)
    sheets_in(round1)["bob"].with_columns(notes="votes", votes=None).write_csv(round1 / "bob.csv")
    assert uneven.read(round1).sizes()["votes"] == 60
    assert "bob.csv has no answer" in caplog.text


def test_two_copies_of_a_sheet_count_once_and_must_agree(round1):
    fill(round1)
    shutil.copy(round1 / "ann.csv", round1 / "ann 2.csv")
    assert uneven.read(round1).sizes()["votes"] == 90
    sheets_in(round1)["ann"].with_columns(votes=pl.lit("pos")).write_csv(round1 / "ann 2.csv")
    with pytest.raises(uneven.UnevenError, match="'ann' answers one item in two ways"):
        uneven.read(round1)


def test_filled_sheets_are_not_replaced(cli, texts, round1):
    fill(round1)
    before = (round1 / "ann.csv").read_bytes()
    assert "--force" in cli("plan", texts, "--budget", 9, "--people", "ann,bob", "-o", round1, code=2).err
    assert "one of the inputs" in cli("plan", round1, "--budget", 9, "-o", round1 / "ann.csv", "--force", code=2).err
    assert (round1 / "ann.csv").read_bytes() == before


@pytest.mark.parametrize("people", ["", "ann,,bob", "ann,ANN", "../ann", ".ann", "nul", "=1+1"])
def test_names_that_cannot_name_a_sheet(cli, texts, tmp_path, people):
    assert "--people" in cli("plan", texts, "--budget", 9, "--people", people, "-o", tmp_path / "round", code=2).err


@pytest.fixture
def rubric(texts, tmp_path):
    """Options that read texts, and zoe's older votes, with two questions."""
    (tmp_path / "guide.toml").write_text(GUIDELINE)
    old = pl.read_csv(texts).head(2).with_columns(annotator=pl.lit("zoe"), food=pl.lit("bad"), problems=pl.lit("noise"))
    old.write_csv(tmp_path / "old.csv")
    return [texts, tmp_path / "old.csv", "--guideline", tmp_path / "guide.toml"]


def test_sheets_with_several_questions(cli, rubric, tmp_path):
    folder = tmp_path / "round"
    planned(cli, *rubric, "--budget", 12, "--people", "ann,bob", "-o", folder)
    page = (folder / "guideline.html").read_text()
    assert all(words in page for words in ("Read &lt;b&gt;all", "How was the food, for $5?", "They liked it."))
    ticks = pl.Series(["wait; price", "none", None, "Noise,wait", "price", "wait"])
    fill(folder, votes_food=pl.lit("so, so"), votes_problems=ticks)
    data = uneven.read(*rubric[:2], folder)
    food, problems = data.questions
    assert (food.classes, food.ordinal, food.wording) == (("bad", "so, so", "good"), True, "How was the food, for $5?")
    assert data.question("food").class_totals().tolist() == [2, 12, 0]
    assert (problems.task, data.question("problems").sizes()["votes"]) == ("tick", 12)
    assert data.question("problems").class_totals().tolist() == [6, 4, 4]
    assert uneven.read(folder, question="food").sizes()["votes"] == 12
    with pytest.raises(uneven.UnevenError, match="No column or row is for the question 'fod'"):
        uneven.read(folder, question="fod")
    planned(cli, *rubric[:2], folder, "--budget", 12, "--people", "ann,bob", "-o", tmp_path / "next")
    assert (tmp_path / "next" / "guideline.html").read_text() == page


def test_a_csv_work_list_with_several_questions(cli, rubric, tmp_path):
    path = tmp_path / "todo.csv"
    planned(cli, *rubric, "--budget", 18, "--people", "any", "-o", path)
    assert "They liked it." in (tmp_path / "todo.guideline.html").read_text()
    work = pl.read_csv(path)
    assert work.columns == ["id", "text", "drawn", "votes_wanted", "votes_food", "votes_problems"]
    work.with_columns(votes_food=pl.lit("good;bad;good"), votes_problems=pl.lit('[["wait", "price"], []]')).write_csv(
        path
    )
    for options in ({}, {"guideline": rubric[-1]}):
        data = uneven.read(*rubric[:2], path, **options)
        food, problems = data.question("food"), data.question("problems")
        assert (len(data), food.sizes()["votes"], problems.sizes()["votes"]) == (
            400,
            2 + 3 * len(work),
            2 + 2 * len(work),
        )
        assert draws.marked(food, draws.RANDOM).sum() == work["drawn"].count() > 0


@pytest.mark.parametrize("form", ["json", "json-min", "csv"])
def test_a_label_studio_work_list_with_several_questions(cli, rubric, tmp_path, form):
    planned(cli, *rubric, "--budget", 28, "--people", "any", "-o", tmp_path / "todo.json")
    config = (tmp_path / "todo.xml").read_text().replace("\N{ZERO WIDTH SPACE}", "")
    assert all(words in config for words in ("Read &lt;b&gt;all", "How was the food, for $5?", "good: They liked it."))
    tasks, rows = json.loads((tmp_path / "todo.json").read_text()), []
    answers = {1: {"food": ["good"], "problems": ["wait", "price"]}, 2: {"food": ["so, so"]}}
    for number, task in enumerate(tasks, 1):
        task |= {"id": number, "annotations": []}
        for person, own in answers.items():
            result = [{"from_name": name, "value": {"choices": labels}} for name, labels in own.items()]
            task["annotations"].append({"completed_by": person, "result": result})
            cells = {name: {"choices": labels} if labels[1:] else labels[0] for name, labels in own.items()}
            rows.append(
                {**task["data"], "id": number, **cells, "annotator": person, "annotation_id": len(rows), "lead_time": 1}
            )
    path = tmp_path / ("export.csv" if form == "csv" else "export.json")
    path.write_text(json.dumps(tasks if form == "json" else rows))
    if form == "csv":
        table = pl.DataFrame([row | {"problems": row.get("problems") and json.dumps(row["problems"])} for row in rows])
        table.select(sorted(table.columns)).write_csv(path)
    for options in ({"question": ["food", "problems"]}, {"guideline": rubric[-1]}):
        data = uneven.read(*rubric[:2], path, **options)
        food, problems = data.question("food"), data.question("problems")
        assert (len(data), food.sizes()["votes"], problems.sizes()["votes"]) == (400, *[2 + 2 * len(tasks)] * 2)
        assert draws.marked(food, draws.RANDOM).sum() == sum(bool(task["data"]["drawn"]) for task in tasks) > 0


AWKWARD = {
    "007": "=1+1",
    "1234567890123456789": "naïve 😀 “café”",
    "1-2": "3.50",
    "d": "one\ntwo; three",
    "e": "привет",
}


def test_workbooks_have_drop_down_lists_and_only_text(cli, rubric, tmp_path):
    import zipfile

    pl.DataFrame({"id": list(AWKWARD), "text": list(AWKWARD.values())}).write_csv(rubric[0])
    planned(cli, rubric[0], *rubric[2:], "--budget", 10, "--people", "ann,bob", "--xlsx", "-o", tmp_path / "round")
    sheet = zipfile.ZipFile(tmp_path / "round" / "ann.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert "<formula1>classes!$A$1:$A$3</formula1>" in sheet
    assert "<f>" not in sheet
    data = uneven.read(tmp_path / "round")
    assert dict(zip(data.ids, data.texts, strict=True)) == AWKWARD


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
@pytest.mark.parametrize("classes", [("0.5", "1.5"), ("true", "false")])
def test_sheets_saved_again_by_a_german_libreoffice(cli, tmp_path, classes):
    texts, folder = tmp_path / "texts.csv", tmp_path / "round"
    pl.DataFrame({"id": list(AWKWARD), "text": list(AWKWARD.values())}).write_csv(texts)
    planned(cli, texts, "--classes", ",".join(classes), "--budget", 15, "--people", "ann,bob,cy", "-o", folder)
    fill(folder, votes=pl.Series([*classes, *classes, None]))
    expected = votes_of(uneven.read(folder))
    profile = tmp_path / "profile"
    (profile / "user").mkdir(parents=True)
    (profile / "user" / "registrymodifications.xcu").write_text(
        '<oor:items xmlns:oor="http://openoffice.org/2001/registry"><item oor:path="/org.openoffice.Setup/L10N">'
        '<prop oor:name="ooSetupSystemLocale"><value>de-DE</value></prop></item></oor:items>'
    )
    # With semicolons in Windows-1252, and as two kinds of workbook.
    for name, form in {"ann": "csv:Text - txt - csv (StarCalc):59,34,1", "bob": "xlsx", "cy": "ods"}.items():
        opened = shutil.move(folder / f"{name}.csv", tmp_path)
        command = ["soffice", f"-env:UserInstallation={profile.as_uri()}", "--infilter=CSV:44,34,76,1,,1033,false,true"]
        subprocess.run([*command, "--headless", "--convert-to", form, "--outdir", folder, opened], check=True)
    assert "1234567890123456789" not in (folder / "ann.csv").read_text("cp1252")
    data = uneven.read(texts, folder)
    assert (votes_of(data), len(expected)) == (expected, 12)
    assert dict(zip(data.ids, data.texts, strict=True)) == AWKWARD
