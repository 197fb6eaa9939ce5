import pytest

from uneven import UnevenError
from uneven.data.guideline import read_guideline
from uneven.data.question import Question

RUBRIC = """
instructions = "You are reading reviews."

[questions.food]
wording = "How was the food?"
ordinal = true
classes = { negative = "They disliked it.", neutral = "", positive = "They liked it." }

[questions.stars]
classes = [1, 2.0, "3"]

[questions.topics]
task = "tick"
classes = ["price"]

[questions.reply]
task = "choose"
"""
BATTLE = """
texts = ["prompt", "left", "right"]
swap_texts = ["left", "right"]
[questions.better]
classes = ["a", "tie", "b"]
swap_classes = { a = "b" }
"""
ONE = '[questions.q]\nclasses = ["a", "b"]\n'


@pytest.mark.parametrize("saved", [RUBRIC.encode(), RUBRIC.replace("\n", "\r\n").encode("utf-8-sig")], ids=range(2))
def test_a_guideline_gives_its_questions_in_order(write, saved):
    guideline = read_guideline(write("rubric.toml", saved))
    described = {"negative": "They disliked it.", "positive": "They liked it."}
    assert guideline.instructions == "You are reading reviews."
    assert guideline.questions == (
        Question("food", "classify", ("negative", "neutral", "positive"), True, "How was the food?", described),
        Question("stars", classes=("1", "2", "3")),
        Question("topics", "tick", ("price",)),
        Question("reply", "choose"),
    )


def test_classes_follow_their_texts_both_ways(write):
    guideline = read_guideline(write("battle.toml", BATTLE))
    assert (guideline.swap_texts, guideline.swap_classes) == ((1, 2), {"better": {"a": "b", "b": "a"}})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "'questions'. This key is needed"),
        ('classes = ["a", "b"]', "'classes'. There is no such key. The keys here are 'instructions'"),
        ('[questions.q]\nclases = ["a", "b"]', "'questions.q.clases'. There is no such key.*'classes'"),
        ('[questions]\nclasses = ["a", "b"]', "'questions.classes'. Expected a table"),
        ('[questions.q]\nwording = "Why?"', "'questions.q.classes'. Name at least 2"),
        ('[questions.q]\nclasses = "a,b"', "'questions.q.classes'. Expected a list"),
        ('[questions.q]\nclasses = ["a", "A"]', "'questions.q.classes'.* twice"),
        ('[questions.q]\nclasses = ["a", ""]', "'questions.q.classes'. '' stands for no answer"),
        ('[questions.q]\nclasses = { a = 1, b = "" }', "'questions.q.classes.a'.* string"),
        (ONE + 'ordinal = "yes"', "'questions.q.ordinal'.* boolean"),
        (ONE + 'task = "tag"', "'questions.q.task'.*'classify', 'tick' or 'choose'"),
        (ONE + 'task = "choose"', "'questions.q.classes'.* takes no classes"),
        (ONE + 'task = "tick"\nordinal = true', "'questions.q.ordinal'"),
        (ONE + 'swap_classes = { a = "b" }', "'swap_texts'. Name the two texts"),
        (BATTLE.replace('a = "b"', 'a = "c"'), "'questions.better.swap_classes'. Unknown class 'c'"),
        (BATTLE.replace('a = "b"', 'a = "b", tie = "b"'), "'b' can change places with only one"),
        (BATTLE.replace('= ["left"', '= ["lift"'), "'swap_texts'. Name the two texts"),
        (BATTLE.replace("swap_classes", "# "), "'swap_texts'. No question says"),
        ("[questions.q]\nwording = “Why?”", "not valid TOML.*line 2"),
        (ONE.encode("utf-16"), "Save it as UTF-8"),
    ],
    ids=range(20),
)
def test_a_mistake_is_named_by_its_key(write, content, message):
    with pytest.raises(UnevenError, match=f"rubric.toml.*{message}"):
        read_guideline(write("rubric.toml", content))
