"""Help in sections, with the options that most people need first, and an example."""

from typing import Any

from typer.core import TyperCommand

from uneven.cli.options import SECTIONS

_FIRST = {
    "inspect": ("text", "label", "machine", "details", "report"),
    "split": ("output", "test", "group"),
    "train": ("output", "effort", "text", "label", "machine"),
    "predict": ("output", "text"),
    "evaluate": ("models", "predictions", "by", "report"),
    "compare": ("system", "score", "machine", "group"),
    "calibrate": ("output", "max_error"),
    "plan": ("budget", "output", "people"),
    "ask": ("llm", "endpoint", "guideline", "output", "dry_run"),
    "distil": ("output", "layers"),
}
_EXAMPLES = {
    "inspect": "votes.csv --report votes.html",
    "split": "votes.csv -o parts --test 500",
    "train": "votes.csv unlabelled.txt -o model --effort quick",
    "predict": "model new.txt -o predictions.csv",
    "evaluate": "test.csv --model model --report scores.html",
    "compare": "ratings.csv --system model --machine llm",
    "calibrate": "model new-votes.csv --max-error 0.05 -o bounded",
    "plan": "votes.csv unlabelled.txt --budget 500 -o todo.csv",
    "ask": "texts.csv --guideline rubric.toml --endpoint http://127.0.0.1:11434/v1 --llm MODEL -o answers.jsonl",
    "distil": "model votes.csv unlabelled.txt -o small",
    "export": "small -o small-onnx --to onnx --int8",
    "serve": "small-onnx --port 8000",
}


class SectionedCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        name = self.name or ""
        if name in _EXAMPLES:
            with formatter.section("Example"):
                formatter.write_text(f"uneven {name} {_EXAMPLES[name]}")
        first = _FIRST.get(name, ())
        sections: dict[str, list[Any]] = {"Arguments": [], "Most needed": [], "Options": []}
        sections |= {title: [] for title in SECTIONS.values()}
        for parameter in self.get_params(ctx):
            title = "Most needed" if parameter.name in first else SECTIONS.get(parameter.name or "", "Options")
            if parameter.name == "device" and name not in ("train", "distil"):
                title = "Options"
            if record := parameter.get_help_record(ctx):
                sections["Arguments" if parameter.param_type_name == "argument" else title].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)
