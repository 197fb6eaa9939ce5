"""The guideline as a page, for people to read while they fill in a work list."""

from uneven.data.annotations import Annotations
from uneven.data.question import Question
from uneven.io.tools.sheets import NOTES, word_for_no_box
from uneven.io.tools.work_list import answer_columns

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Guideline</title>
<style>
body { font: 17px/1.5 system-ui, sans-serif; max-width: 44em; margin: 2em auto; padding: 0 1em }
p, td { white-space: pre-line }
th, td { text-align: left; vertical-align: top; padding: .3em 1.5em .3em 0; border-top: 1px solid #ccc }
table { border-collapse: collapse }
</style>
<h1>Guideline</h1>
{% if instructions %}<p>{{ instructions }}</p>{% endif %}
<p>Answer on your own. If you cannot answer, leave the cell empty.
{%- if has_notes %} Remarks go in the column <code>{{ notes }}</code>.{% endif %}</p>
{% for column, question in questions.items() %}
<h2>{{ question.wording or question.name }}</h2>
<p>In the column <code>{{ column }}</code>: {{ how_to_answer(question) }}</p>
<table>
{% for name in question.classes %}<tr><th>{{ name }}</th><td>{{ question.descriptions.get(name, "") }}</td></tr>
{% endfor %}</table>
{% endfor %}
</html>
"""


def instructions_of(data: Annotations) -> str | None:
    return next((each.reading.instructions for each in data.accounts if each.reading.instructions), None)


def has_words(data: Annotations) -> bool:
    return bool(instructions_of(data) or any(each.wording or each.descriptions for each in data.questions))


def how_to_answer(question: Question) -> str:
    if no_box := word_for_no_box(question):
        return f"Write all that apply, with ; between them. If none does, write {no_box}"
    return "Choose one point of this scale." if question.ordinal else "Choose one."


def page(data: Annotations, *, has_notes: bool) -> str:
    import jinja2

    questions = dict(zip(answer_columns(data.questions), data.questions, strict=True))
    template: jinja2.Template = jinja2.Template(_PAGE, autoescape=True)
    return template.render(
        instructions=instructions_of(data),
        questions=questions,
        how_to_answer=how_to_answer,
        notes=NOTES,
        has_notes=has_notes,
    )
