"""Small exports in each tool's documented shape."""

import pytest

import uneven
from uneven import UnevenError
from uneven.data.majorities import majority_credit

SPLIT = {"nice": {"neg": 1, "pos": 1}}


def studio(person, label, **more):
    return {"completed_by": person, "result": [{"from_name": "tone", "value": {"choices": [label]}}], **more}


def prodigy(person, answer, **more):
    return {"text": "nice", "_input_hash": 1, "_task_hash": 2, "_annotator_id": person, "answer": answer, **more}


EXPORTS = {
    "Label Studio": (
        "e.json",
        [
            {
                "id": 1,
                "data": {"text": "nice"},
                "annotations": [
                    studio(1, "pos", updated_at="2024-02"),
                    studio(1, "neg", updated_at="2024-01"),
                    studio(2, "neg"),
                    studio(3, "neg", was_cancelled=True),
                ],
                "drafts": [studio(4, "neg")],
                "predictions": [studio(None, "neg")],
            }
        ],
        ["1 cancelled", "1 drafts", "1 model suggestions", "1 answered again"],
    ),
    "Label Studio JSON-MIN": (
        "e.json",
        [
            {"id": 1, "text": "nice", "tone": tone, "annotator": n, "annotation_id": n, "lead_time": 2.5}
            for n, tone in enumerate(["pos", "neg"])
        ],
        [],
    ),
    "Label Studio CSV": (
        "e.csv",
        "annotation_id,annotator,created_at,id,lead_time,text,tone\n1,1,2024,9,2.5,nice,pos\n2,2,2024,9,3.5,nice,neg\n",
        [],
    ),
    "Prodigy choice": (
        "e.jsonl",
        [
            prodigy("a", "accept", accept=["pos"]),
            prodigy("b", "accept", accept=["neg"]),
            prodigy("c", "ignore", accept=["neg"]),
            prodigy("d", "reject", accept=["neg"]),
        ],
        ["1 ignored", "1 rejected"],
    ),
    "Argilla nested": (
        "e.json",
        [
            {
                "id": "r1",
                "fields": {"text": "nice"},
                "suggestions": {"tone": {"value": "neg"}},
                "responses": {
                    "tone": [
                        {"value": "pos", "user_id": "a"},
                        {"value": "neg", "user_id": "b"},
                        {"value": "neg", "user_id": "c", "status": "discarded"},
                    ]
                },
            }
        ],
        ["1 discarded", "1 model suggestions"],
    ),
    "Argilla flat": (
        "e.jsonl",
        [
            {
                "id": "r1",
                "text": "nice",
                "tone.suggestion": "neg",
                "tone.responses": ["pos", "neg", "neg"],
                "tone.responses.users": ["a", "b", "c"],
                "tone.responses.status": ["submitted", "submitted", "draft"],
            }
        ],
        ["1 drafts", "1 model suggestions"],
    ),
    "older doccano": (
        "e.jsonl",
        [{"id": 1, "text": "nice", "annotations": [{"label": "pos", "user": 1}, {"label": "neg", "user": 2}]}],
        [],
    ),
    "Mechanical Turk": (
        "e.csv",
        "HITId,Title,WorkerId,AssignmentStatus,Input.text,Answer.tone.label\nh,Say how it sounds,a,Approved,nice,pos\n"
        "h,Say how it sounds,b,Submitted,nice,neg\nh,Say how it sounds,c,Rejected,nice,neg\n",
        ["1 rejected"],
    ),
    "Mechanical Turk buttons": (
        "e.csv",
        "HITId,WorkerId,Input.text,Answer.tone.pos,Answer.tone.neg\nh,a,nice,true,false\nh,b,nice,false,true\n",
        [],
    ),
    "Toloka": (
        "e.tsv",
        "INPUT:text\tOUTPUT:tone\tASSIGNMENT:assignment_id\tASSIGNMENT:worker_id\tASSIGNMENT:status\n"
        "nice\tpos\ta1\tw1\tAPPROVED\nnice\tneg\ta2\tw2\tSUBMITTED\nnice\tneg\ta3\tw3\tREJECTED\nnice\t\ta4\tw4\tEXPIRED\n",
        ["1 rejected", "1 expired"],
    ),
    "Toloka, under review": (
        "e.tsv",
        "INPUT:text\tOUTPUT:tone\tASSIGNMENT:worker_id\tACCEPT:verdict\nnice\tpos\tw1\t+\nnice\tneg\tw2\t\nnice\tneg\tw3\t-\n",
        ["1 rejected"],
    ),
    "Appen": (
        "e.csv",
        "_unit_id,_id,_tainted,_worker_id,tone,text\n1,1,false,a,pos,nice\n1,2,false,b,neg,nice\n1,3,true,c,neg,nice\n",
        ["1 rejected"],
    ),
    "LeWiDi 2023": (
        "e.json",
        {
            "1": {
                "text": "nice",
                "annotators": "Ann1,Ann2",
                "annotations": "pos,neg",
                "hard_label": "pos",
                "soft_label": {"pos": 0.5, "neg": 0.5},
            }
        },
        [],
    ),
    "LeWiDi 2025": (
        "e.json",
        {
            "1": {
                "text": {"post": "nice"},
                "annotators": "Ann1,Ann2",
                "annotations": {"Ann1": "pos", "Ann2": "neg"},
                "soft_label": {},
            }
        },
        [],
    ),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_an_export_needs_no_options_and_only_finished_work_counts(write, tally, caplog, tool):
    name, content, left_out = EXPORTS[tool]
    data = uneven.read(write(name, content))
    assert tally(data) == SPLIT
    assert uneven.inspect(data).annotators == 2
    assert [reason for reason in left_out if reason not in caplog.text] == []


def test_prodigy_binary_keeps_each_persons_last_answer(write, tally):
    rows = [
        prodigy(person, answer, label="POS")
        for person, answer in [("a", "reject"), ("a", "accept"), ("b", "reject"), ("c", "ignore")]
    ]
    assert tally(uneven.read(write("e.jsonl", rows))) == {"nice": {"accept": 1, "reject": 1}}


def test_doccano_has_a_file_per_annotator(write, tally, voters):
    files = [
        write(f"{name}.jsonl", [{"id": 1, "text": "nice", "label": [label], "Comments": []}])
        for name, label in [("a", "pos"), ("b", "neg")]
    ]
    data = uneven.read(*files)
    assert (tally(data), voters(data)) == (SPLIT, ["a", "b"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "e.json",
            [
                {
                    "id": 1,
                    "data": {"text": "a"},
                    "annotations": [{"result": [{"value": {"start": 0, "end": 1, "labels": ["X"]}}]}],
                }
            ],
        ),
        ("e.json", [{"id": 1, "data": {"image": "a.png"}, "annotations": [{"result": [{"value": {"x": 0, "y": 1}}]}]}]),
        ("e.json", [{"id": 1, "data": {"image": "/data/a.png"}, "annotations": [studio(1, "cat"), studio(2, "dog")]}]),
        ("e.jsonl", [prodigy("a", "accept", spans=[{"start": 0, "end": 1}], _view_id="ner_manual")]),
        ("e.jsonl", [{"id": 1, "text": "nice", "label": [[0, 2, "X"]], "Comments": []}]),
    ],
)
def test_spans_and_images_are_refused(write, name, content):
    with pytest.raises(UnevenError, match="image"):
        uneven.read(write(name, content))


def test_snli_takes_its_votes_and_keeps_its_gold_label_as_the_majority(write):
    row = {
        "pairID": "p",
        "sentence1": "a",
        "sentence2": "b",
        "annotator_labels": ["entailment", "neutral", ""],
        "gold_label": "neutral",
    }
    data = uneven.read(write("dev.jsonl", [row, row | {"pairID": "q", "sentence2": "c", "gold_label": "-"}]))
    assert (data.votes_per_item.tolist(), majority_credit(data).argmax(axis=1).tolist()) == ([2, 2], [1, 0])


def test_alphanli_finds_its_labels_beside_it(write):
    rows = [{"story_id": "s", "obs1": "a", "obs2": "b", "hyp1": "c", "hyp2": other} for other in "de"]
    write("train-labels.lst", "2\n1\n")
    data = uneven.read(write("train.jsonl", rows))
    assert (data.task, majority_credit(data).argmax(axis=1).tolist(), data.column("group")) == (
        "choose",
        [1, 0],
        ["s", "s"],
    )


def test_ufet_places_the_mention(write):
    row = {"left_context_token": ["He", "met"], "mention_span": "He", "right_context_token": ["."], "y_str": ["person"]}
    assert uneven.read(write("dev.jsonl", [row])).to_items()[0].mention == (7, 9)
