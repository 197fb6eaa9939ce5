"""What the import check cannot see."""

import ast
from pathlib import Path

import uneven
from uneven.data.task_names import TASK_NAMES

SOURCE = Path(uneven.__file__).parent

# A task under other words: its flags, the types that only some tasks have, and the names that are compared.
FLAGS = {"has_boxes", "joins_votes", "is_set", "is_joined", "may_be_empty", "names_options", "are_boxes"}
FLAGS |= {
    "takes_sets",
    "has_distribution",
    "scores_options",
    "takes_options",
    "with_options",
    "has_label_lists",
}
TYPES = {"Shares", "Distribution", "BoxShares", "LabelSet", "Scores", "BoxScores", "TagScores"}
TYPES |= {"BoxPredictions", "TagPredictions", "OneClass", "Boxes", "Tags", "Classify", "Choose", "Tag", "Tick"}
NAMES = {*TASK_NAMES, "softmax", "sigmoid"}
COMPARED = {"task", "head", "link", "label_key", "predicts", "output_kind", "auto_method"}
PARTS = {"tags", "boxes", "by_box", "by_level"}


def words_in(node):
    for part in ast.walk(node):
        yield getattr(part, "attr", None) or getattr(part, "id", None) or getattr(part, "value", None)


def words_tested(test):
    """The names whose truth, or whose being None, decides a condition."""
    match test:
        case ast.BoolOp(values=parts):
            return [word for part in parts for word in words_tested(part)]
        case ast.UnaryOp(operand=part) | ast.Compare(left=part) | ast.Subscript(slice=part):
            return words_tested(part)
    return [next(words_in(test))]


def is_task_branch(node):
    match node:
        case ast.Attribute(attr=word) | ast.Name(id=word, ctx=ast.Load()):
            return word in FLAGS
        case ast.Call(func=ast.Name(id="isinstance"), args=[_, types]):
            return not TYPES.isdisjoint(words_in(types))
        case ast.Compare(left=left, comparators=[right]):
            values = {getattr(each, "value", None) for side in (left, right) for each in getattr(side, "elts", [side])}
            names = {getattr(side, "attr", None) for side in (left, right)}
            is_fixed = any(isinstance(value, str) for value in values) or getattr(right, "id", "").isupper()
            return "lacks" in names or not NAMES.isdisjoint(values) or (is_fixed and not COMPARED.isdisjoint(names))
        case ast.MatchValue(value=ast.Constant(value=word)):
            return word in {*NAMES, "names", "boxes", "options"}
        case ast.If(test=test) | ast.IfExp(test=test) | ast.Assert(test=test):
            return any(word in PARTS for word in words_tested(test))
    return False


def task_branches(code):
    return sorted({node.lineno for node in ast.walk(ast.parse(code)) if is_task_branch(node)})


def test_a_branch_on_the_task_is_found_under_any_of_its_words():
    code = [
        "a = data.has_boxes",
        "b = data.task == 'tick'",
        "c = name in ('tag', 'tick')",
        "d = isinstance(output, LabelSet | None)",
        "e = 1 if predictions.tags else 2",
        "f = TASKS[data.task].loss(data)",
    ]
    assert task_branches("\n".join(code)) == [1, 2, 3, 4, 5]


def test_few_lines_outside_the_tasks_branch_on_the_task():
    files = [file for file in sorted(SOURCE.rglob("*.py")) if file.parent.name != "tasks"]
    places = [(file.relative_to(SOURCE), line) for file in files for line in task_branches(file.read_text("utf-8"))]
    found = [f"{file}:{line}" for file, line in places]
    assert len(found) <= 56, "\n".join(["Give Task a method instead:", *found])


def test_only_the_public_names_are_imported_by_name():
    assert [file for file in SOURCE.rglob("*.py") if "import_module" in file.read_text("utf-8")] == [
        SOURCE / "__init__.py"
    ]
