"""Ordinary mess reads like a clean file; anything doubtful or damaged stops with a reason."""

import gzip
import json

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import uneven
from uneven import UnevenError
from uneven.io import limits
from uneven.io.formats import delimited

CLEAN = "id,text,label\n007,café au lait,pos\n007,café au lait,neg\n7,plain tea,pos\n"
EXPECTED = {"café au lait": {"neg": 1, "pos": 1}, "plain tea": {"pos": 1}}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        f"```csv\n{CLEAN}```\n",
        "Votes of round 2\n\n" + CLEAN,
        "Votes of round 2,,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("id,text,label", " ID ,Text, LABEL"),
        CLEAN.replace("tea,pos", "tea, POS "),
        CLEAN + "7,plain tea,NaN\n7,plain tea,null\n7,plain tea,-\n7,plain tea,\n",
    ],
)
def test_mess_changes_nothing(write, tally, content):
    data = uneven.read(write("v.csv", content))
    assert (tally(data), data.ids) == (EXPECTED, ["007", "7"])


@pytest.mark.parametrize(
    ("name", "row", "text"),
    [
        ("v.csv", '"two\nlines",x', "two\nlines"),
        ("v.csv", 'a 5" nail,x', 'a 5" nail'),
        ("v.csv", '"she said "no" twice",x', 'she said "no" twice'),
        ("v.tsv", '"never closed\tx', '"never closed'),
        ("v.tsv", '"Quoted" start\tx', '"Quoted" start'),
    ],
)
def test_line_breaks_and_stray_quotes(write, tally, name, row, text):
    mark = "\t" if name.endswith("tsv") else ","
    assert tally(uneven.read(write(name, f"text{mark}label\n{row}\nlast{mark}y\n"))) == {
        text: {"x": 1},
        "last": {"y": 1},
    }


@pytest.mark.parametrize("block", [1, 40, 1000])
def test_clean_and_messy_stretches_of_a_long_file_keep_their_rows_and_lines(write, monkeypatch, block):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", block)
    monkeypatch.setattr(delimited, "_SAMPLE_LINES", 5)
    rows = [f't{n},x\n"q, ""{n}""",y\n' * 3 + f'"two\n{n}",x\n\n,\ntext,label\n{n}" nail,y\n' for n in range(8)]
    data = uneven.read(write("v.csv", "text,label\n" + "".join(rows)))
    texts = [text for n in range(8) for text in (f"t{n}", f'q, "{n}"', f"two\n{n}", f'{n}" nail')]
    assert (data.items["text"].to_list(), data.votes_per_item.tolist()) == (texts, [3, 3, 1, 1] * 8)
    with pytest.raises(UnevenError, match="line 100: the label 'z'"):
        uneven.read(write("v.csv", "text,label\n" + "".join(rows) + "a,x\nb,x\nc,z\n"), classes=["x", "y"])


def test_numbers_are_one_class_however_written(write):
    assert uneven.read(write("v.csv", "text;label\na;1\nb;1.0\nc;1,0\ne;1.000e+00\nd;2,5\n")).classes == ("1", "2.5")


def test_unicode_spellings_are_one_class():
    labels = ["caf\u00e9", "cafe\u0301", "\uff43af\u00e9"]
    assert uneven.read({"text": ["a", "b", "c"], "label": labels}).class_totals().tolist() == [3]


def test_near_duplicate_classes_are_pointed_out_and_can_be_merged(write, caplog):
    path = write("v.csv", "text,label\na,contradiction\nb,contradictory\nc,agree\nd,disagree\n")
    uneven.read(path)
    assert caplog.text.count("look alike") == 1
    assert "contradictory=contradiction" in caplog.text
    assert uneven.read(path, rename={"contradictory": "contradiction"}).class_totals().tolist() == [1, 2, 1]


@pytest.mark.parametrize(
    ("content", "offers"),
    [
        ("text,agree_a,score\na,1,2\nb,3,0\n", "--counts agree_a --counts score"),
        ("review,comment,label\nthe food was very good,we will come here again,x\n", "--text review --text comment"),
        ("text,sentiment,emotion\na,pos,joy\nb,neg,fear\n", "--label emotion"),
        ("text,label\na,red|green\nb,blue\n", "--vote-separator none"),
        ('text,votes\na,"{""k"": 1, ""m"": 2}"\n', "--counts votes"),
    ],
)
def test_two_plausible_readings_stop_with_the_options(write, content, offers):
    with pytest.raises(UnevenError, match="Add one of these") as error:
        uneven.read(write("v.csv", content))
    assert offers in str(error.value)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("v.csv", "", {}, "empty"),
        ("v.csv", "text,label\n", {}, "empty"),
        ("v.csv", CLEAN, {"text": "txt"}, "Found 'id', 'text', 'label'. Did you mean 'text'"),
        ("v.csv", CLEAN, {"classes": ["pos", "neu"]}, "line 3: the label 'neg'"),
        ("v.csv", CLEAN, {"ordinal": True}, "Give it with --classes"),
        ("v.csv", "id,text,label\n1,a,x\n1,b,y\n", {}, "two texts: 'a' at .*line 2, and 'b' at .*line 3"),
        ("v.csv", "text,label\na,x\nb,c,d,y\ne,x\n", {}, "line 3: 4 cells"),
        ("v.csv", "text,label\n" + "".join(f"t{n},name {n}\n" for n in range(50)), {}, "nearly every row"),
        ("v.csv", "text,n_yes,n_no\na,-1,2\n", {}, "line 2, column 'n_yes'"),
        ("v.csv", 'text,n_yes,n_no\na,"1,000",2\n', {}, "thousands separator"),
        ("v.csv", "text,mention,labels\nin Rome,Paris,city\n", {}, "line 2: the mention 'Paris'"),
        ("v.csv", "text,labels\na,x;y\nb,x;z\n", {"task": "tag", "classes": ["x", "y"]}, "line 3: the label 'z'"),
        ("v.jsonl", '{"text": "a"}\n{"text": \n', {}, "line 2: this is not valid JSON"),
        ("v.jsonl", '{"text": "a", "x": ' + "[" * 60 + "]" * 60 + "}", {}, "nested over the limit"),
        ("v.jsonl", [{"text": ["a", "b"], "label": "x"}], {}, "holds lists or objects"),
        ("v.json", "[" * 100_000, {}, "nested over the limit"),
        ("v.csv.gz", gzip.compress(CLEAN.encode())[:-12], {}, "damaged or cut short"),
        ("v.parquet", b"PAR1 no", {}, "not a readable Parquet"),
        ("v.xlsx", b"PK\3\4 no", {}, "not a readable workbook"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_mistakes_are_named_with_their_place(write, name, content, options, message):
    with pytest.raises(UnevenError, match=message):
        uneven.read(write(name, content), **options)


def test_a_parquet_file_with_a_damaged_column_name(tmp_path):
    pl.DataFrame({"text": ["a"], "label": ["x"]}).write_parquet(path := tmp_path / "v.parquet")
    path.write_bytes(path.read_bytes().replace(b"label", b"la\xa2el"))
    with pytest.raises(UnevenError, match="not a readable Parquet file"):
        uneven.read(path)


def test_a_missing_file_and_a_file_given_twice(write, tmp_path):
    with pytest.raises(UnevenError, match="There is no file"):
        uneven.read(tmp_path / "absent.csv")
    with pytest.raises(UnevenError, match="given twice"):
        uneven.read(write("v.csv", CLEAN), tmp_path / "." / "v.csv")


def test_sizes_past_the_limits_are_refused(write, monkeypatch):
    with pytest.raises(UnevenError, match="line 2: a cell is over the limit"):
        uneven.read(write("v.csv", f"text,label\n{'a' * (limits.CELL_CHARACTERS + 1)},x\n"))
    with pytest.raises(UnevenError, match="over the limit of 10,000"):
        uneven.read({"text": ["t"] * 20_002, "label": list(range(10_001)) * 2})
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with pytest.raises(UnevenError, match="unpacks to more than"):
        uneven.read(write("v.csv.gz", gzip.compress(b"text\n" + b"a\n" * 2_000_000)))


SOUND = {
    "v.csv": b'id,text,votes,worker\n1,"a, b","[""x"",""y""]",p;q\n2,c,x,p\n',
    "v.tsv": b"text\tn_yes\tn_no\nsome text\t1\t2\nmore\t0\t3\n",
    "v.jsonl": b'{"text": "a", "votes": {"x": ["p"], "y": []}}\n{"text": "b", "votes": ["x", 1]}\n',
    "v.json": json.dumps(
        [
            {
                "id": 1,
                "data": {"text": "a"},
                "annotations": [{"completed_by": 1, "result": [{"value": {"choices": ["x"]}}]}],
            }
        ]
    ).encode(),
}


@pytest.mark.parametrize("name", SOUND)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
@given(
    start=st.integers(0, 120),
    cut=st.integers(0, 6),
    junk=st.text('",;\t\n\r[]{}:0-.\0é', max_size=3) | st.binary(max_size=2),
)
def test_a_damaged_file_is_read_or_gives_our_error(write, name, start, cut, junk):
    damaged = SOUND[name][:start] + (junk if isinstance(junk, bytes) else junk.encode()) + SOUND[name][start + cut :]
    try:
        outcome = uneven.inspect(uneven.read(write(name, damaged))).items
    except UnevenError as error:
        outcome = name in str(error)
    assert outcome
