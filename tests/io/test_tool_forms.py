"""The many forms in which each tool exports, written to its docs. The votes are made up."""

import json
import re
import shlex

import polars as pl
import pytest

import uneven
from uneven import UnevenError

NICE, GRIM = "The bus came early", "The bus never came"
VOTES = {NICE: {"good": 2}, GRIM: {"good": 1, "bad": 1}}
ROWS = [(NICE, "a", "good"), (NICE, "b", "good"), (GRIM, "a", "bad"), (GRIM, "b", "good")]
BOXES = {NICE: {"food": 2, "price": 1}, GRIM: {"noise": 1, "price": 1}}
BOX_ROWS = [(NICE, "a", ["food", "price"]), (NICE, "b", ["food"]), (GRIM, "a", ["noise", "price"]), (GRIM, "b", [])]
IDS = {NICE: "007", GRIM: "008"}


def as_csv(rows):
    cells = [
        {key: cell if isinstance(cell, str | None) else json.dumps(cell) for key, cell in row.items()} for row in rows
    ]
    return pl.DataFrame(cells, infer_schema_length=None).write_csv()


def suggestions(cli, *arguments):
    """The figures from each set of options that the error offers for one question."""
    offered = re.findall(r"^  (--.*?)  ", cli("inspect", *arguments, code=2).err, re.MULTILINE)
    found = [cli("inspect", *arguments, *shlex.split(options), "--json").json for options in offered]
    return [each for each in found if "questions" not in each]


def studio_row(text, person, **answers):
    number = 2 * len(text) + ord(person) + (text == NICE) * 10
    return {"text": text, "id": int(IDS[text]), **answers, "annotator": person, "annotation_id": number, "lead_time": 1}


def turk_row(text, person, **answers):
    return {"HITId": f"H{IDS[text]}", "WorkerId": person, "Input.text": text} | {
        f"Answer.{name}": answer for name, answer in answers.items()
    }


def prodigy_row(text, person, **more):
    return {"text": text, "_input_hash": IDS[text], "_annotator_id": person, "answer": "accept"} | more


def states(boxes):
    return {box: box in boxes for box in ("food", "price", "noise")}


SEVERAL_BOXES = {
    "Label Studio JSON-MIN": lambda text, person, boxes: studio_row(
        text, person, **({"topics": boxes[0] if len(boxes) == 1 else {"choices": boxes}} if boxes else {})
    ),
    "Prodigy": lambda text, person, boxes: prodigy_row(text, person, accept=boxes),
    "Appen": lambda text, person, boxes: {
        "_unit_id": IDS[text],
        "_worker_id": person,
        "text": text,
        "q": "\n".join(boxes),
    },
    "Turk with bars": lambda text, person, boxes: turk_row(text, person, topics="|".join(boxes)),
    "Turk with a list": lambda text, person, boxes: turk_row(text, person, **{"topics.labels": boxes}),
    "Turk with states": lambda text, person, boxes: turk_row(text, person, taskAnswers=[{"topics": states(boxes)}]),
    "Toloka": lambda text, person, boxes: {
        "INPUT:text": text,
        "OUTPUT:q": states(boxes),
        "ASSIGNMENT:worker_id": person,
    },
    "Potato 1": lambda text, person, boxes: {
        "user_id": person,
        "id": IDS[text],
        "displayed_text": text,
        "label_annotations": {"topics": dict.fromkeys(boxes, "true")},
    },
}


@pytest.mark.parametrize("tool", SEVERAL_BOXES)
@pytest.mark.parametrize("name", ["e.csv", "e.jsonl"])
def test_multiple_choice_is_a_vote_per_person(write, tally, tool, name):
    rows = [SEVERAL_BOXES[tool](*row) for row in BOX_ROWS]
    data = uneven.read(write(name, as_csv(rows) if name == "e.csv" else rows))
    assert (data.task, tally(data), data.votes_per_item.tolist()) == ("tick", BOXES, [2, 2])


def carried(text, prefix="", **changes):
    listed = {"id": IDS[text], "text": text, "votes_wanted": "2", "votes": ""} | changes
    return {prefix + name: value for name, value in listed.items()}


FROM_A_WORK_LIST = {
    "Toloka": lambda text, person, label: (
        carried(text, "INPUT:")
        | {"OUTPUT:q": label, "ASSIGNMENT:task_id": f"t{IDS[text]}", "ASSIGNMENT:worker_id": person}
    ),
    "Turk, ids cut by a spreadsheet": lambda text, person, label: (
        turk_row(text, person, q=label) | carried(text, "Input.", id=IDS[text][-1])
    ),
    "Turk, with the ids alone": lambda text, person, label: turk_row(text, person, q=label) | {"Input.id": IDS[text]},
    "Appen, with the ids alone": lambda text, person, label: {
        "_unit_id": f"9{IDS[text]}",
        "_worker_id": person,
        "q": label,
        "id": IDS[text],
        "text": text,
    },
    "Prodigy, under meta": lambda text, person, label: prodigy_row(
        text, person, accept=[label], meta={"id": IDS[text], "votes_wanted": 2}, _input_hash=len(IDS[text].strip("07"))
    ),
    "Label Studio": lambda text, person, label: (
        studio_row(text, person, q=label) | carried(text, id=len(text + IDS[text].strip("07")))
    ),
}


@pytest.mark.parametrize("tool", FROM_A_WORK_LIST)
def test_an_export_joins_the_items_that_it_was_made_from(write, tally, tool):
    items = write("items.csv", as_csv({"id": item_id, "text": text} for text, item_id in IDS.items()))
    data = uneven.read(items, write("e.csv", as_csv(FROM_A_WORK_LIST[tool](*row) for row in ROWS)))
    assert (data.ids, tally(data)) == (["007", "008"], VOTES)


def test_a_tools_own_ids_stay_where_no_file_knows_the_imported_ones(write):
    rows = [turk_row(text, person, q=label) | {"Input.id": IDS[text]} for text, person, label in ROWS]
    assert uneven.read(write("e.csv", as_csv(rows)), write("other.csv", "id,text\n007,Another\n")).ids[:2] == [
        "H007",
        "H008",
    ]


def test_a_work_list_joins_after_a_spreadsheet_has_cut_its_ids(write):
    items = write("items.csv", "id,text\n007,same\n008,same\n")
    data = uneven.read(items, write("todo.csv", "id,text,votes_wanted,votes\n8,same,2,a;b\n9,same,1,a\n"))
    assert (data.ids, data.votes_per_item.tolist()) == (["007", "008", "9"], [0, 2, 1])


def test_votes_that_went_into_a_tool_with_the_work_list_are_pointed_out(write, tally, caplog):
    rows = [turk_row(text, person, q=label) | carried(text, "Input.", votes="bad") for text, person, label in ROWS]
    assert tally(uneven.read(write("e.csv", as_csv(rows)))) == VOTES
    assert "'Input.votes'" in caplog.text


def test_doccano_hands_back_a_work_list(write, tally, voters):
    files = [
        write(
            f"{name}.jsonl",
            [carried(text) | {"label": [label], "Comments": []} for text, by, label in ROWS if by == name],
        )
        for name in "ab"
    ]
    data = uneven.read(*files)
    assert (tally(data), set(voters(data))) == (VOTES, {"a", "b"})


@pytest.mark.parametrize(
    ("header", "labels", "classes"),
    [
        ("id,text,label,Comments", ["C#,", "C##Java,", "#1,"], {"C#", "Java", "#1"}),
        ("id,data,label", ["a#b", "b", "c"], {"a", "b", "c"}),
        ("id,text,label", ["FOOD#PRICE", "FOOD#STYLE", "ROOM#PRICE"], {"FOOD#PRICE", "FOOD#STYLE", "ROOM#PRICE"}),
    ],
)
def test_only_the_marks_that_join_doccano_labels_are_split(write, header, labels, classes):
    lines = [header, *(f"{number},This is text {number},{label}" for number, label in enumerate(labels))]
    assert set(uneven.read(write("e.csv", "\n".join(lines)), task="classify", double_picks="split").classes) == classes


def test_label_studio_asks_which_question_and_passes_over_remarks(write, cli):
    rows = [
        studio_row(text, person, tone=label, stars=[{"rating": 3}], comment=f"by {person}")
        for text, person, label in ROWS
    ]
    found = suggestions(cli, write("e.csv", as_csv(rows)))
    assert [each["votes_per_class"] for each in found] == [{"bad": 1, "good": 3}, {"3": 4}]


def test_label_studio_with_one_vote_each_cannot_tell_an_imported_label(write, cli):
    rows = [studio_row(text, "a", label="good", tone=label) for text, person, label in ROWS if person == "a"]
    found = suggestions(cli, write("e.csv", as_csv(rows)))
    assert [each["votes_per_class"] for each in found] == [{"good": 2}, {"bad": 1, "good": 1}]


def test_label_studio_knows_imported_data_by_its_place_or_by_unseen_tasks(write, tally):
    answered = [{"label": "old"} | studio_row(text, "a", tone=label) for text, person, label in ROWS if person == "a"]
    expected = {NICE: {"good": 1}, GRIM: {"bad": 1}}
    assert tally(uneven.read(write("e.json", answered))) == expected
    unseen = {"text": "Unseen", "id": 9, "label": "old"}
    assert tally(uneven.read(write("e.csv", as_csv([*answered, unseen])))) == expected | {"Unseen": {}}


def test_label_studio_says_so_when_it_has_only_free_texts(write, caplog):
    annotation = {"completed_by": 1, "result": [{"from_name": "note", "value": {"text": ["hm"]}}]}
    assert not uneven.read(write("e.json", [{"id": 1, "data": {"text": NICE}, "annotations": [annotation]}])).labelled[
        0
    ]
    assert "1 free texts" in caplog.text


def test_prodigy_does_not_take_an_unasked_label_for_an_empty_box(write, tally, caplog):
    rows = [
        prodigy_row(NICE, "a", label="FOOD", answer="reject"),
        prodigy_row(NICE, "a", label="FOOD"),
        prodigy_row(NICE, "a", label="NOISE", answer="reject"),
        prodigy_row(NICE, "b", label="NOISE"),
    ]
    assert tally(uneven.read(write("e.jsonl", rows), task="tag")) == {NICE: {"FOOD": 1, "NOISE": 1}}
    assert tally(uneven.read(write("e.jsonl", rows), task="tick")) == {NICE: {"FOOD": 1}}
    assert "1 by people who were not asked" in caplog.text


def by_text(convert):
    return {text: [convert(person, label) for of, person, label in ROWS if of == text] for text in IDS}


def test_argilla_version_1_in_its_other_forms(write, tally):
    answers = by_text(lambda person, label: {"user_id": person, "value": label, "status": "submitted"})
    answers[NICE].append({"user_id": "c", "value": "bad", "status": "draft"})
    as_lists = [{"text": text, "tone": pl.DataFrame(of).to_dict(as_series=False)} for text, of in answers.items()]
    as_printed = [{"text": text, "tone": repr(of).replace("}, {", "}\n {")} for text, of in answers.items()]
    by_person = [
        {"fields": {"text": text}, "responses": [each | {"values": {"tone": {"value": each["value"]}}} for each in of]}
        for text, of in answers.items()
    ]
    for path in (write("a.jsonl", as_lists), write("b.csv", as_csv(as_printed)), write("c.json", by_person)):
        assert tally(uneven.read(path)) == VOTES


def test_argilla_version_1_with_a_score_that_is_printed_with_an_exponent(write):
    scores = "[{'label': 'pos', 'score': 0.99999}, {'label': 'neg', 'score': 1e-05}]"
    rows = (
        f'text,prediction,prediction_agent,annotation,annotation_agent,status\nfine,"{scores}",llm,pos,ann,Validated\n'
    )
    data = uneven.read(write("export.csv", rows), classes=["neg", "pos"])
    assert data.counts.toarray().tolist() == [[0, 1]]


@pytest.mark.parametrize("odd", [{"status": []}, {"user_id": [], "status": "draft"}, {"value": [[]]}])
def test_argilla_with_a_list_in_a_wrong_place_is_read_or_refused(write, odd):
    sound = {"user_id": "a", "value": "good", "status": "submitted"}
    path = write(
        "a.jsonl", [{"fields": {"text": NICE}, "responses": {"tone": [sound, sound | {"user_id": "b"} | odd]}}]
    )
    try:
        outcome = uneven.read(path).texts == [NICE]
    except uneven.UnevenError as error:
        outcome = "a.jsonl" in str(error)
    assert outcome


def test_argilla_leaves_out_a_discarded_text_classification_record(write, tally):
    rows = [
        {"text": text, "annotation": "good", "annotation_agent": "a", "status": status}
        for text, status in [(NICE, "Validated"), (GRIM, "Discarded")]
    ]
    assert tally(uneven.read(write("e.jsonl", rows))) == {NICE: {"good": 1}, GRIM: {}}


def test_appens_json_and_aggregated_reports(write, tally, caplog):
    judgments = by_text(lambda person, label: {"worker_id": person, "tainted": False, "data": {"tone": label}})
    judgments[NICE].append({"worker_id": "c", "tainted": True, "data": {"tone": "bad"}})
    units = [{"id": IDS[text], "data": {"text": text}, "results": {"judgments": of}} for text, of in judgments.items()]
    assert tally(uneven.read(write("e.jsonl", units))) == VOTES
    merged = write("a.csv", f"_unit_id,_trusted_judgments,tone,tone:confidence,text\n1,3,good,0.7,{NICE}\n")
    assert tally(uneven.read(merged)) == {NICE: {"good": 1}}
    assert "full report" in caplog.text


@pytest.mark.parametrize(
    ("inputs", "answers"),
    [
        ("Input.text_1,Input.text_2,Input.text_3", "Answer.tone_1.label,Answer.tone_2.label,Answer.tone_3.label"),
        ("Input.tweet0,Input.tweet1,Input.tweet2", "Answer.Q1Answer,Answer.Q2Answer,Answer.Q3Answer"),
        ("Input.s9,Input.s10,Input.s11", "Answer.9,Answer.10,Answer.11"),
    ],
)
def test_turk_items_side_by_side(write, tally, inputs, answers):
    lines = [
        f"HITId,WorkerId,AssignmentStatus,{inputs},{answers},Answer.comment",
        f"h1,a,Approved,{NICE},{GRIM},,good,bad,,thanks",
        f"h1,c,Rejected,{NICE},{GRIM},,bad,bad,,",
        f"h2,b,Approved,{GRIM},,{NICE},good,,good,",
    ]
    assert tally(uneven.read(write("e.csv", "\n".join(lines)))) == VOTES


def test_turk_side_by_side_with_ids_a_shared_prompt_and_two_questions(write, cli):
    inputs = "Input.prompt,Input.id1,Input.id2,Input.response1,Input.response2"
    path = write(
        "e.csv",
        f"HITId,WorkerId,{inputs},Answer.tone1,Answer.tone2,Answer.stars1,Answer.stars2\n"
        f"h,a,How was it?,x,y,{NICE},{GRIM},good,bad,5,1\n",
    )
    assert [each["classes"] for each in suggestions(cli, path)[:2]] == [["bad", "good"], ["1", "5"]]
    data = uneven.read(path, label="Answer.tone", text=["Input.prompt", "Input.response"])
    assert (data.ids, data.texts) == (["x", "y"], [("How was it?", NICE), ("How was it?", GRIM)])


def test_turk_asks_whether_two_texts_are_a_pair(write, cli):
    header = "HITId,WorkerId,Input.sentence1,Input.sentence2,Answer.q1,Answer.q2"
    found = suggestions(cli, write("e.csv", f"{header}\nh,a,{NICE},{GRIM},yes,no\n"))
    assert [(each["items"], each["classes"]) for each in found] == [(2, ["no", "yes"]), (1, ["yes"]), (1, ["no"])]


def manifest_line(text, label, **metadata):
    metadata = {"class-name": label, "type": "groundtruth/text-classification", "human-annotated": "yes"} | metadata
    return {"source": text, "mood": 0, "mood-metadata": metadata}


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def job(write):
    """Writes a Ground Truth job, and gives its manifest and its files of responses."""

    def job(responses_at="job/annotations"):
        lines = [manifest_line(NICE, "good"), manifest_line(GRIM, "bad")]
        answers = by_text(
            lambda person, label: {"workerId": person, "answerContent": {"crowd-classifier": {"label": label}}}
        )
        return write("job/manifests/output/output.manifest", as_lines(lines)), [
            write(f"{responses_at}/worker-response/iteration-1/{line}/2024-01-01.json", {"answers": answers[text]})
            for line, text in enumerate(IDS)
        ]

    return job


def test_ground_truth_takes_the_workers_answers_from_the_jobs_folder(job, tally, voters):
    manifest, responses = job()
    for data in (uneven.read(manifest), uneven.read(manifest, label="mood"), uneven.read(*responses, manifest)):
        assert (tally(data), set(voters(data))) == (VOTES, {"a", "b"})


def test_ground_truth_without_the_folder_has_merged_labels(job, tally, caplog):
    manifest, responses = job(responses_at="elsewhere")
    assert tally(uneven.read(manifest)) == {NICE: {"good": 1}, GRIM: {"bad": 1}}
    assert "annotations/worker-response" in caplog.text
    with pytest.raises(UnevenError, match="without their text"):
        uneven.read(*responses)
    assert tally(uneven.read(manifest, *responses)) == VOTES


def test_ground_truth_counts_neither_its_models_labels_nor_failures(write, tally):
    lines = [
        manifest_line(NICE, "good"),
        manifest_line(GRIM, "bad", **{"human-annotated": "no"}),
        manifest_line("Expired", None, **{"failure-reason": "expired"}),
        {"source": "Not yet"},
    ]
    assert list(tally(uneven.read(write("output.manifest", as_lines(lines)))).values()) == [{"good": 1}, {}, {}, {}]


def test_ground_truth_with_several_labels(write, tally):
    metadata = {"class-map": {"1": "food", "0": "price"}, "type": "groundtruth/text-classification-multilabel"}
    data = uneven.read(write("output.manifest", as_lines([{"source": NICE, "q": [1, 0], "q-metadata": metadata}])))
    assert (data.task, tally(data)) == ("tick", {NICE: {"food": 1, "price": 1}})


def test_ground_truths_consolidation_request(write, tally):
    answers = by_text(
        lambda person, label: {"workerId": person, "annotationData": {"content": json.dumps({"q": {"label": label}})}}
    )
    items = [
        {"datasetObjectId": "0", "dataObject": {"content": text}, "annotations": of} for text, of in answers.items()
    ]
    request = write("request.json", items)
    manifest = write("output.manifest", as_lines([manifest_line(NICE, "good"), manifest_line(GRIM, "bad")]))
    assert tally(uneven.read(request)) == tally(uneven.read(manifest, request)) == VOTES


@pytest.mark.parametrize(
    "line",
    [
        {"source-ref": "s3://bucket/a.png", "q": 0, "q-metadata": {"class-name": "cat", "type": "groundtruth/image"}},
        {"source": NICE, "q": {"annotations": {}}, "q-metadata": {"type": "groundtruth/text-span"}},
    ],
)
def test_ground_truth_images_and_spans_are_refused(write, line):
    with pytest.raises(UnevenError, match="image"):
        uneven.read(write("output.manifest", as_lines([line])))


POTATO = {
    "1.jsonl": lambda text, person, label: SEVERAL_BOXES["Potato 1"](text, person, [label]),
    "1.csv": lambda text, person, label: {
        "user": person,
        "instance_id": IDS[text],
        "displayed_text": text,
        f"tone:::{label}": "1" if label == "good" else "2",
        "remark:::text_box": f"said {person}",
    },
    "2.jsonl": lambda text, person, label: {
        "instance_id": IDS[text],
        "user_id": person,
        "labels": {"tone": {label: label}},
        "spans": {},
    },
    "2.csv": lambda text, person, label: {"instance_id": IDS[text], "user_id": person, f"tone.{label}": label},
}


@pytest.mark.parametrize("name", POTATO)
def test_potato(write, tally, voters, name):
    rows = [POTATO[name](*row) for row in ROWS]
    consent = POTATO[name](NICE, "a", "I agree")
    rows.append(consent | {key: "consent.html" for key in ("id", "instance_id") if key in consent})
    items = write("items.csv", as_csv({"id": item_id, "text": text} for text, item_id in IDS.items()))
    data = uneven.read(write(name, as_csv(rows) if name.endswith("csv") else rows), items)
    assert (tally(data), set(voters(data))) == (VOTES, {"a", "b"})


def test_potato_has_a_folder_per_person_and_several_kinds_of_question(write, cli, voters):
    def form(number):
        return {
            "sure": {f"scale_{number}": str(number)},
            "heat": {"slider": f"{number}0"},
            "grid": {"x": number, "y": 7},
        }

    files = [
        write(
            f"{name}/annotated_instances.jsonl",
            [{"id": at, "displayed_text": text, "label_annotations": form(at)} for at, text in enumerate(IDS, 2)],
        )
        for name in ("ann", "bo")
    ]
    assert [each["classes"] for each in suggestions(cli, files[0])] == [["2", "3"], ["20", "30"], ["2", "3"], ["7"]]
    assert set(voters(uneven.read(*files, label="sure"))) == {"ann", "bo"}


def test_json_min_with_answers_in_the_place_of_an_imported_column(write, tally):
    rows = [{"label": label} | studio_row(text, person) for text, person, label in ROWS if person == "a"]
    assert tally(uneven.read(write("e.json", rows))) == {NICE: {"good": 1}, GRIM: {"bad": 1}}


def test_predict_carries_a_tools_answers_as_they_were_written(write, cli, saved, tmp_path):
    spans = [{"start": 0, "end": 3, "labels": ["X"]}]
    for rows, column in [
        ([studio_row(NICE, "a", parts=spans)], "parts"),
        ([SEVERAL_BOXES["Appen"](*row) for row in BOX_ROWS[:3]], "q"),
    ]:
        path = write("e.csv", as_csv(rows))
        cli("predict", saved, path, "-o", tmp_path / "out.csv")
        assert pl.read_csv(tmp_path / "out.csv")[column].to_list() == pl.read_csv(path)[column].to_list()


def test_label_studio_with_a_list_for_the_person(write):
    result = [{"type": "choices", "from_name": "tone", "value": {"choices": ["good"]}}]
    task = {"id": 1, "data": {"text": NICE}, "annotations": [{"completed_by": [1], "result": result}]}
    with pytest.raises(uneven.UnevenError, match="names no person"):
        uneven.read(write("a.json", [task]))
