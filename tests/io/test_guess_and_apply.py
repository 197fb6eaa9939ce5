"""A reading is plain data that replays without guessing, and an account checks it against the file."""

import json
from pathlib import Path

import pytest

import uneven
from uneven import UnevenError
from uneven.api import reading as reading_module

CASES = Path(__file__).parent / "cases"
SENTENCES = [f"The bus on line {number} came very early" for number in range(12)]
PEOPLE = ["ann", "bo", "cy"]


def vote(item, person):
    return "yes" if (item + person * (item % 3 == 0)) % 2 else "no"


def lines(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def by_vote(header, row):
    return lines(header, (row(item, person) for item in range(12) for person in range(3)))


def first(found):
    options, (items, people, votes_per_class) = next(iter(found.items()))
    return options, items, people, sum(votes_per_class.values())


# Saving and replaying

NEED_OPTIONS = {
    "argilla": {"label": "tone"},
    "several": {"label": "stars"},
    "counts-1e7": {"counts": ["n_a", "n_b"]},
    "counts-one-na": {"missing": "n/a"},
    "item-label": {"label": "gold"},
    "judgments-with": {"text": ["instruction", "response1", "response2"]},
    "one-double-pick": {"double_picks": "split"},
    "no-header": {"no_header": True, "text": "column 1", "label": "column 2"},
    "predictions-upper": {"label": "none", "text": "id"},
    "score-and-rater": {"text": "Request"},
    "two-questions": {"label": ["toxic", "sarcastic"], "task": "tick"},
}
PAST_LIMITS = ("expands-to-20gb.parquet", "far-corner-cell.xlsx", "stray-last-row.xlsx")
FIXTURES = sorted(path for path in CASES.rglob("*.*") if path.name not in PAST_LIMITS)


@pytest.fixture
def replayed(tmp_path, monkeypatch):
    def replayed(*sources, **options):
        data = uneven.read(*sources, **options)
        uneven.inspect(data).save_reading(tmp_path / "reading.json")
        monkeypatch.setattr(reading_module, "guess", None)
        again = uneven.read(*sources, reading=tmp_path / "reading.json")
        for table in ("items", "votes", "annotators", "machine_answers"):
            assert getattr(again, table).equals(getattr(data, table))
        assert (again.questions, again.accounts) == (data.questions, data.accounts)
        return again

    return replayed


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: str(path.relative_to(CASES)))
def test_every_fixture_replays_without_guessing(replayed, path):
    name = str(path.relative_to(CASES)).replace("argilla-", "").replace("appen-several", "")
    assert len(replayed(path, **next((own for part, own in NEED_OPTIONS.items() if part in name), {})))


def test_several_files_with_a_machine_and_one_question_replay(replayed, write):
    votes = write("v.csv", "id,worker,criterion,rating\n1,a,tone,2\n1,a,style,5\n1,b,tone,3\n2,a,tone,1\n")
    items = write("i.jsonl", [{"id": 1, "text": "a", "m": {"out": "2"}}, {"id": 2, "text": "b", "m": {"out": "3"}}])
    data = replayed(votes, items, label="tone", machine="m.out", rename={"1": "2"})
    assert (data.counts.toarray().tolist(), len(data.machine_answers)) == ([[1, 1], [1, 0]], 2)


def test_a_saved_reading_can_be_edited_and_used_on_another_file(cli, write, tmp_path):
    saved = tmp_path / "reading.json"
    cli(
        "inspect",
        write("a.csv", "story,tone,mood\none,x,p\n"),
        "--text",
        "story",
        "--label",
        "tone",
        "--save-reading",
        saved,
    )
    assert json.loads(saved.read_text()) == {"texts": ["story"], "answers": [{"columns": ["tone"]}]}
    saved.write_text(saved.read_text().replace("tone", "mood"))
    assert uneven.read(write("b.tsv", "mood\tstory\nq\ttwo\n"), reading=saved).classes == ("q",)
    assert "no column 'mood'" in cli("inspect", write("c.csv", "story,label\na,x\n"), "--reading", saved, code=2).err
    assert "Leave out --text" in cli("inspect", tmp_path / "a.csv", "--reading", saved, "--text", "a", code=2).err
    assert "--force" in cli("inspect", tmp_path / "c.csv", "--text", "story", "--save-reading", saved, code=2).err


@pytest.mark.parametrize("content", ["", "[]", "{", '{"txets": ["a"]}', '{"task": "sort"}', '{"tool": "Abacus"}', "{}"])
def test_a_damaged_reading_is_refused(write, content):
    with pytest.raises(UnevenError):
        uneven.read(write("v.csv", "text,label\na,x\n"), reading=write("reading.json", content))


def test_a_model_finds_the_columns_that_it_was_trained_on(cli, write, encoder, tmp_path):
    rows = [
        (f"the {thing} was {word}", "a day is a day", word) for thing in ("film", "day") for word in ("good", "bad")
    ]
    path = write("v.csv", lines("story,text,label", rows))
    cli("train", path, "--text", "story", "--encoder", encoder, "--method", "frozen", "-o", tmp_path / "m")
    predicted = cli("predict", tmp_path / "m", write("new.csv", lines("story,text", (row[:2] for row in rows)))).out
    expected = uneven.load(tmp_path / "m").predict_proba([row[0] for row in rows])[:, 0]
    assert [json.loads(line)["probabilities"]["bad"] for line in predicted.splitlines()] == pytest.approx(expected)
    assert expected[0] != pytest.approx(expected[1])


# The account


def test_inspect_accounts_for_every_row_and_column(cli, write):
    path = write("v.csv", "text,worker,label,site\na,p,x,n\na,p,y,n\na,q,NA,n\n,q,x,n\nb,q,,n\nb,p,x,n\n")
    found = cli("inspect", path, "--json").json
    assert found["reading"] == {
        "file": str(path),
        "columns": {"text": "text", "worker": "annotator", "label": "label", "site": "carried"},
        "rows": 6,
        "left_out": {
            "with neither text nor id": 1,
            "with only gaps for answers": 1,
            "empty answers": 1,
            "answered again by the same person": 1,
        },
    }
    assert found["votes"] == 2
    assert "annotator  'worker'" in cli("inspect", path).out
    assert [each["rows"] for each in cli("inspect", path, write("t.txt", "c\n"), "--json").json["reading"]] == [6, 1]


def test_a_mostly_empty_or_numeric_column_is_not_the_text(write, offers):
    rows = by_vote(
        "pair,coder,label,comment,prompt", lambda i, p: (f"u{i}", PEOPLE[p], vote(i, p), "odd one here" * (i == 3), p)
    )
    assert first(offers(write("v.csv", rows))) == ("--id pair", 12, 3, 36)


def test_repeats_are_not_dropped_on_a_guess(write, offers):
    rows = by_vote("text,version,worker,label", lambda i, p: (SENTENCES[i // 2], i % 2, PEOPLE[p], vote(i, p)))
    assert first(offers(write("v.csv", rows))) == ("--id text --id version", 12, 3, 36)
    assert uneven.read(write("v.csv", rows), task="classify").sizes()["votes"] == 18


def test_rows_without_a_text_are_not_dropped_on_a_guess(write, offers):
    rows = lines("post_key_id,text,label", ((i, SENTENCES[i] * (i > 2), vote(i, 0)) for i in range(12)))
    assert first(offers(write("v.csv", rows))) == ("--id post_key_id", 12, None, 12)


def test_items_that_an_id_keeps_apart_are_not_merged(write, offers):
    rows = by_vote("id_post,text,label", lambda i, p: (i, SENTENCES[i // 2], vote(i, p)))
    assert first(offers(write("v.csv", rows))) == ("--id id_post", 12, None, 36)


@pytest.mark.parametrize(
    ("more", "options"),
    [
        (lambda votes: {"panel": votes}, "--label panel"),
        (lambda votes: {"meta": {"all": votes}}, "--label meta.all"),
        (lambda votes: dict(zip(PEOPLE, votes, strict=True)), "--label ann --label bo --label cy"),
    ],
)
def test_a_column_that_looks_more_like_votes_is_not_passed_over(write, offers, more, options):
    rows = [{"text": SENTENCES[i], "label": "no"} | more([vote(i, p) for p in range(3)]) for i in range(12)]
    found = offers(write("v.jsonl", rows))
    assert (first(found)[::3], list(found)[-1]) == ((options, 36), "--label label")


# Suggestions


def test_a_merged_label_is_no_rater(write, offers):
    votes = [[vote(i, p) for p in range(3)] for i in range(12)]
    rows = lines("text,ann,bo,cy,outcome", ((SENTENCES[i], *own, sorted(own)[1]) for i, own in enumerate(votes)))
    assert first(offers(write("v.csv", rows))) == ("--label ann --label bo --label cy", 12, 3, 36)


def test_counts_are_those_that_sum_to_the_total(write, offers):
    counts = [(i % 3, i * i % 5, i % 4) for i in range(12)]
    rows = lines("nr,calm,cross,both,seen,flag", ((7 * i % 13, *own, sum(own), i % 2) for i, own in enumerate(counts)))
    assert first(offers(write("v.csv", rows)))[::3] == (
        "--counts calm --counts cross --counts both",
        sum(map(sum, counts)),
    )


def test_a_refusal_is_short_however_wide_the_file(cli, write):
    rows = lines("text," + ",".join(f"{n:x}z" for n in range(500)), ((text, *"xy" * 250) for text in SENTENCES))
    message = cli("inspect", write("v.csv", rows), code=2).err
    assert "\n  --label 0z..1f3z  12 items, 6,000 votes by 500 people; classes x, y\n" in message
    assert (len(message.splitlines()) <= 6, len(message) < 1500) == (True, True)


def test_suggestions_for_a_large_file_say_that_they_saw_its_start(write, monkeypatch):
    monkeypatch.setattr(reading_module, "_CELLS_TO_TRY", 0)
    with pytest.raises(
        UnevenError, match=r"--label tone  1,000 items, 1,000 votes; classes 0, 1; from the first 1,000 rows"
    ):
        uneven.read(write("v.csv", lines("text,tone", ((f"t{n}", n % 2) for n in range(1500)))))


# General means


def test_a_key_of_several_columns_joins_files(write, tally):
    texts = write("t.csv", "doc,model,text\n1,a,one\n1,b,two\n")
    data = uneven.read(texts, write("v.csv", "doc,model,label\n1,b,x\n1,b,y\n"), id=["doc", "model"])
    assert (data.ids, data.column("model"), tally(data)) == (
        ["1|a", "1|b"],
        ["a", "b"],
        {"one": {}, "two": {"x": 1, "y": 1}},
    )


@pytest.mark.parametrize("option", ["--annotator", "--group", "--task", "--classes", "--reading", "--records"])
def test_an_option_of_one_value_is_refused_twice(cli, write, option):
    assert f"{option} takes one value" in cli("inspect", write("v.txt", "a\n"), option, "a", option, "b", code=2).err


def test_records_two_lists_deep_keep_what_stands_above_them(write, offers):
    def claim(item):
        return {
            "sentence": SENTENCES[item],
            "responses": [{"worker": who, "answer": vote(item, p)} for p, who in enumerate(PEOPLE)],
        }

    path = write("v.jsonl", [{"site": f"s{i}", "claims": [claim(2 * i), claim(2 * i + 1)]} for i in range(6)])
    assert first(offers(path)) == ("--records claims", 12, 3, 36)
    assert uneven.read(path, records="claims").column("site")[:3] == ["s0", "s0", "s1"]


def test_records_beside_another_list(write, offers):
    document = {"questions": [{"name": "tone"}], "data": [{"text": text, "votes": ["x", "x"]} for text in SENTENCES]}
    assert first(offers(write("v.json", document))) == ("--records data", 12, None, 24)


def test_paths_through_a_list_stay_aligned(voters):
    rows = [{"text": "a", "takes": [{"by": "ann", "pick": "x"}, {"by": "bo"}, {"by": "cy", "pick": "y"}]}]
    assert voters(uneven.read(rows, label="takes.pick", annotator="takes.by")) == ["ann", "cy"]


def test_a_map_from_annotator_to_item(write, offers):
    document = {f"coder{p}": {f"post{i}": vote(i, p) for i in range(12)} for p in range(3)}
    assert first(offers(write("v.json", document))) == ("--people-as-rows", 12, 3, 36)


@pytest.mark.parametrize("columns", ["prompt,response", "text,reasoning", "sentence1,sentence2"])
def test_machine_answers_join_on_the_id_alone(write, columns):
    answers = write("m.csv", f"id,{columns},llm\n2,Is two good or not,I would say that it is,x\n")
    data = uneven.read(answers, write("v.csv", "id,text,label\n1,one,x\n2,two,y\n"), machine="llm")
    assert (sorted(data.texts), data.sizes()["votes"]) == (["one", "two"], 2)
    assert [data.texts[item] for item in data.machine_answers["item"]] == ["two"]


def test_machine_answers_to_other_texts_under_the_same_ids_are_refused(write):
    files = write("v.csv", "id,text,label\n1,one,x\n2,two,y\n"), write("m.csv", "id,text,llm\n1,three,x\n2,four,x\n")
    with pytest.raises(UnevenError, match="other texts under the same ids"):
        uneven.read(*files, machine="llm")


def test_a_machine_may_tick_no_box():
    rows = [{"text": "a", "labels": ["x", "y"], "m": {"x": 0.0, "y": 0.0}}]
    assert uneven.read(rows, machine="m", task="tick").machine_answers["weights"].to_list() == [[0, 0]]


def test_annotator_per_file_leaves_other_layouts_alone(write, voters):
    files = [write("ann.csv", "text,label\na,x\n"), write("crowd.csv", "text,votes\na,x;x;y\n")]
    data = uneven.read(*files, write("team.csv", "text,worker,label\na,bo,y\na,,x\n"), annotator_per_file=True)
    assert voters(data) == ["ann", None, None, None, "bo", None]


def test_a_copy_of_a_file_is_refused_unless_it_is_another_persons(write):
    files = [write(name, "text,label\na,x\n") for name in ("ann.csv", "bo.csv")]
    with pytest.raises(UnevenError, match="same contents"):
        uneven.read(*files)
    assert uneven.read(*files, annotator_per_file=True).sizes()["votes"] == 2


# Gaps, odd marks and spaces


@pytest.mark.parametrize("mark", ["NA", "#N/A", "#DIV/0!"])
def test_what_r_and_spreadsheets_write_for_nothing_is_a_gap(write, tally, mark):
    path = write("v.csv", f"text,rater1,rater2\na,x,{mark}\nb,y,x\n")
    assert tally(uneven.read(path)) == {"a": {"x": 1}, "b": {"x": 1, "y": 1}}
    assert uneven.read(path, classes=["x", "y", mark]).class_totals().tolist() == [2, 1, 1]


@pytest.mark.parametrize(
    "labels",
    ["x y None", "x y skip", "x y -1", "x y N/A", "1 2 3 n/a", "1 2 3 unsure", "1 2 3 -99", "1 2 3 999", "0 1 2 -1"],
)
def test_an_odd_mark_is_asked_about(write, offers, labels):
    *usual, odd = labels.split()
    found = offers(write("v.csv", lines("text,label", zip(SENTENCES, [*usual, *usual, odd], strict=False))))
    assert (next(iter(found)), [len(each[2]) for each in found.values()]) == (
        f"--missing {odd}",
        [len(usual), len(usual) + 1],
    )


@pytest.mark.parametrize("labels", ["-1 0 1", "-1 1", "-3 -2 -1 0 1", "0 50 99 100", "-10 0 10", "yes no unsure"])
def test_a_scale_is_not_odd(labels):
    assert len(uneven.read({"text": SENTENCES[: len(labels.split())], "label": labels.split()}).classes) == len(
        labels.split()
    )


@pytest.mark.parametrize("last", ["Total,21,12", "Summe,21,12", "Average,3.5,2", "Total,21,12\nMean,3.5,2"])
def test_a_row_of_totals_is_left_out(write, last):
    data = uneven.read(
        write("v.csv", lines("text,rater1,rater2", zip(SENTENCES, range(1, 7), [2] * 6, strict=False)) + last)
    )
    assert (len(data), data.classes, list(data.accounts[0].left_out)) == (6, tuple("123456"), ["rows of totals"])


def test_a_word_that_is_rated_is_no_total(write):
    assert len(uneven.read(write("v.csv", "word,rater1,rater2\nkind,5,4\ncruel,1,2\nmean,1,2\n"))) == 3


@pytest.mark.parametrize("header", ["text,label", "id,text,label"])
@pytest.mark.parametrize("space", ["\N{NO-BREAK SPACE}", "  ", " \N{ZERO WIDTH SPACE}", "\t"])
def test_texts_that_differ_in_their_spaces_are_one_item(write, header, space):
    rows = [(1, "so good", "x"), (1, f"so{space}good", "y")]
    data = uneven.read(write("v.csv", lines(header, (row[-header.count(",") - 1 :] for row in rows))))
    assert (data.texts, data.votes_per_item.tolist()) == (["so good"], [2])


@pytest.mark.parametrize("end", ['"c","ne', '"c","ne\n', '"c","two\nlin'])
def test_a_file_that_ends_inside_a_quote_is_refused(write, end):
    with pytest.raises(UnevenError, match="line 3: the file ends inside a quote"):
        uneven.read(write("v.csv", 'text,label\n"a","pos"\n' + end))


# An LLM's answers


def answer_of(cell, machine="m", classes=("good", "bad")):
    data = uneven.read([{"text": "a", "label": classes[0], "m": cell}], machine=machine, classes=classes)
    ((label, *_),) = data.machine_answers["labels"]
    return label if label in classes else None


@pytest.mark.parametrize(
    "cell",
    [
        *("Good.", "**Good**", '"good".', "`good`", "\u200bgood\ufeff", "“Good”", "[good]", "[[good]]", "Answer: good"),
        *("```\ngood\n```", 'Sure:\n```json\n{"why": "not bad", "label": "good"}\n```', "<answer>good</answer>"),
        "<think>Is it bad?</think>\n\n**Final answer:** good!",
    ],
)
def test_an_answer_is_read_as_llms_write_it(cell):
    assert answer_of(cell) == "good"


@pytest.mark.parametrize(
    "cell",
    [
        "not good",
        "[not good]",
        "good or bad",
        "good?",
        "ERROR: bad gateway",
        '{"wrong": "good"}',
        '{"label": "goo',
        "~~good~~",
    ],
)
def test_what_cannot_be_read_is_a_gap(cell):
    assert answer_of(cell) is None


def test_numbers_and_classes_with_marks_of_their_own():
    assert [answer_of(cell, classes=("-1", "1", "1.5")) for cell in ("**-1**", "1.", "1.5.", "1/5")] == [
        "-1",
        "1",
        "1.5",
        None,
    ]
    assert [answer_of(cell, classes=("A*", "A", "etc.")) for cell in ("A*", "A", "*etc.*", "A.")] == [
        "A*",
        "A",
        "etc.",
        "A",
    ]


def test_a_path_into_fenced_json():
    assert answer_of('```json\n{"out": {"tone": "Bad."}, "label": "good"}\n```', "m.out.tone") == "bad"


# Tools


def test_one_label_studio_project_per_person(write, tally):
    def project(person):
        rows = enumerate(SENTENCES[:2][:: -1 if person else 1], 100 * person)
        return [
            {"text": t, "id": n, "tone": "xy"[person], "annotator": person, "annotation_id": n, "lead_time": 1}
            for n, t in rows
        ]

    data = uneven.read(write("a.json", project(0)), write("b.json", project(1)))
    assert tally(data) == {text: {"x": 1, "y": 1} for text in SENTENCES[:2]}


def test_a_prodigy_review_gives_the_votes_that_were_reviewed(write, tally, voters):
    versions = [
        {"accept": [label], "answer": "accept", "sessions": own} for label, own in (("x", PEOPLE[:2]), ("y", ["cy"]))
    ]
    row = {
        "text": "a",
        "_input_hash": 1,
        "accept": ["y"],
        "answer": "accept",
        "_annotator_id": "boss",
        "versions": versions,
    }
    data = uneven.read(write("e.jsonl", [row]))
    assert (tally(data), voters(data)) == ({"a": {"x": 2, "y": 1}}, PEOPLE)


def test_a_label_studio_export_of_empty_answers_says_so(write, caplog):
    task = {"id": 1, "data": {"text": "a"}, "annotations": [{"completed_by": 1, "result": []}]}
    assert not uneven.read(write("e.json", [task])).labelled.any()
    assert "1 empty answers" in caplog.text


@pytest.mark.parametrize(
    "status", ["1", "2", "8", "9", "12", "17", "Survey Test", "Imported Spam", "Offline Survey Preview"]
)
def test_qualtrics_responses_that_are_no_votes(write, status):
    rows = [(f"R{n}", own, "x", "y") for n, own in enumerate(["0", "4", "16", "IP Address", status])]
    assert (
        uneven.read(write("v.csv", lines("ResponseId,Status,Tone? - So good,Tone? - So bad", rows))).sizes()["votes"]
        == 8
    )


def test_a_quiz_gives_its_answers_and_not_their_scores(write, tally):
    header = "Timestamp,Total score," + ",".join(f"{text},{text} [Score],{text} [Feedback]" for text in SENTENCES[:2])
    path = write("v.csv", lines(header, [("9:00", "0 / 0", "x", "-- / 0", "", own, "-- / 0", "") for own in "xy"]))
    assert list(tally(uneven.read(path)).values()) == [{"x": 2}, {"x": 1, "y": 1}]


@pytest.mark.parametrize("name", ["todo.csv", "turk.csv"])
def test_how_an_item_was_drawn_stays_with_the_item(write, name):
    content = {
        "todo.csv": "id,text,drawn,votes_wanted,votes\n1,a,at random,1,x\n2,b,,1,y\n",
        "turk.csv": "HITId,WorkerId,Input.id,Input.text,Input.drawn,Input.votes_wanted,Answer.q\n"
        "h,p,1,a,at random,1,x\ni,q,2,b,,1,y\n",
    }
    data = uneven.read(write("items.csv", "id,text\n1,a\n2,b\n"), write(name, content[name]))
    assert (data.items["user:drawn"].to_list(), data.classes) == (["at random", None], ("x", "y"))
