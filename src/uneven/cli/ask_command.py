"""`ask`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import uneven
from uneven.api.options import ReadOptions
from uneven.cli.options import AsJson, Files, with_items
from uneven.cli.printing import print_json, show
from uneven.support.errors import counted, quoted

if TYPE_CHECKING:
    from uneven.api.asking import Asked


def _file(description: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar="FILE", help=description)


@with_items
def ask(
    files: Files,
    *,
    llm: Annotated[str, typer.Option(metavar="MODEL", help="The model's name at the endpoint.")],
    output: Annotated[Path | None, _file("The answers, as .jsonl.", "-o", "--output")] = None,
    endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="OpenAI-compatible. By default, OPENAI_BASE_URL.")
    ] = None,
    guideline: Annotated[Path | None, _file("The questions and their classes, in TOML. Or give --classes.")] = None,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="What --machine will call the answers.")] = "llm",
    answers: Annotated[str, typer.Option(metavar="KIND", help="stated, logprobs or samples.")] = "stated",
    concurrency: Annotated[int, typer.Option(metavar="N", help="The most requests under way at once.")] = 8,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Ask about only the first N items.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show a prompt and count the requests.")] = False,
    write_batch: Annotated[Path | None, _file("Write the requests for OpenAI's batch API, and send nothing.")] = None,
    read_batch: Annotated[Path | None, _file("Read the results of such a batch.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace answers for another LLM, guideline or items, and retry gaps.")
    ] = False,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Get an LLM's answers, as distributions. The key is read from UNEVEN_LLM_KEY."""
    from uneven.api.asking import ItemFiles

    asked = uneven.ask(
        ItemFiles(files, reading),
        llm=llm,
        output=output,
        endpoint=endpoint,
        guideline=guideline,
        classes=reading.classes,
        task=reading.task,
        name=name,
        answers=answers,  # type: ignore[arg-type]
        concurrency=concurrency,
        limit=limit,
        dry_run=dry_run,
        write_batch=write_batch,
        read_batch=read_batch,
        force=force,
    )
    if as_json:
        print_json(asked)
    else:
        show(_to_come(asked) if dry_run or write_batch else _done(asked))


def _to_come(asked: "Asked") -> Iterator[str]:
    for message in asked.prompt or ():
        yield f"[{message['role']}]\n{message['content']}\n"
    requests = f"{counted(asked.requests, 'request')}, with about {asked.prompt_tokens:,} tokens in their prompts"
    yield f"Wrote {asked.output}: {requests}." if asked.output else f"This would take {requests}. Nothing was sent."


def _done(asked: "Asked") -> Iterator[str]:
    yield f"Wrote the answers for {asked.answered_items:,} of {counted(asked.items, 'item')} to {asked.output}."
    tokens = f"{asked.prompt_tokens:,} tokens in and {asked.completion_tokens:,} out"
    yield f"This run took {counted(asked.requests, 'request')}" + (f", {tokens}." if asked.prompt_tokens else ".")
    if asked.gaps:
        yield "Gaps: " + ", ".join(f"{number:,} {reason}" for reason, number in asked.gaps.items()) + "."
    for question, effect in asked.order_effects.items():
        shares = ", ".join(f"{quoted(name)} {share:.0%}" for name, share in effect.shares_as_shown.items())
        yield (
            f"For {quoted(question)}, the order changed the likeliest answer on {effect.changed_share:.0%} of the "
            f"items. By their place in the prompt, the answers got {shares}. The file has the mean over all orders."
        )
