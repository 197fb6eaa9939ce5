"""`uneven ask` against the targets: its rate, its memory, and what its answers are worth in training.

    python benchmarks/asking.py DATA [rate] [memory] [replay] [tweets --endpoint URL --llm MODEL]

The first three call a mock on 127.0.0.1, which for `replay` gives GPT-4o's stored answers. `tweets` calls a real LLM.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import page
import polars as pl

import uneven
from uneven.data.machines import answers_of

POLITENESS = ["impolite", "neutral", "polite"]
TONES = ["negative", "neutral", "positive"]
SECONDS_PER_REPLY, CONCURRENCY = 0.2, 32


def serve(listener, delay, splits):
    async def connection(reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                body = json.loads(await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1])))
                text = body["messages"][-1]["content"].removeprefix("<text>\n").removesuffix("\n</text>")
                split = splits[text.replace("&lt;", "<")] if splits else {"polite": 70, "neutral": 30}
                await asyncio.sleep(delay)
                reply = json.dumps({"choices": [{"message": {"content": json.dumps(split)}}]}).encode()
                writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(reply), reply))

    async def forever():
        await (await asyncio.start_server(connection, sock=listener)).serve_forever()

    asyncio.run(forever())


@contextmanager
def mock(delay=0, splits=None):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.get_context("spawn").Process(target=serve, args=(listener, delay, splits))
        server.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        finally:
            server.terminate()


def made_up(folder, items):
    texts = (f"Could you please look at request {number} when you have a moment? " * 3 for number in range(items))
    pl.DataFrame({"id": range(items), "text": texts}).write_csv(path := folder / f"{items}.csv")
    return path


def report(check, result):
    page.publish("asking", [{"check": check, "result": result}])


def rate(options, folder):
    """A whole call, from reading the file to writing the answers. Imports are done beforehand."""
    texts, asking = made_up(folder, 3200), {"llm": "mock", "classes": POLITENESS, "concurrency": CONCURRENCY}
    with mock(SECONDS_PER_REPLY) as url:
        uneven.ask(["first"], endpoint=url, output=folder / "first.jsonl", **asking)
        start = time.perf_counter()
        requests = uneven.ask(texts, endpoint=url, output=folder / "answers.jsonl", **asking).requests
        seconds = time.perf_counter() - start
    share = requests / seconds / (CONCURRENCY / SECONDS_PER_REPLY)
    report("replies of 200 ms, 32 at a time", f"{requests / seconds:.0f} a second, {share:.0%} of the ideal")
    return share >= 0.85


def memory(options, folder):
    peaks = []
    with mock() as url:
        for items in (10_000, 100_000):
            command = [sys.executable, "-m", "uneven", "ask", made_up(folder, items), "-o", folder / f"{items}.jsonl"]
            command += ["--classes", ",".join(POLITENESS), "--llm", "mock", "--endpoint", url]
            _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
            assert status == 0
            peaks.append(usage.ru_maxrss / 1024)
    report("peak memory for 10,000 and 100,000 items", f"{peaks[0]:.0f} MB and {peaks[1]:.0f} MB")
    return peaks[1] <= 1.25 * peaks[0]


def kl_after_training(test, *sources, **reading):
    model = uneven.Classifier(method="frozen").fit(uneven.read(*sources, **reading))
    return -model.score(test)


def replay(options, folder):
    """The stored answer is a label with a confidence. The label gets that share, and the rest is spread."""
    votes = pl.read_csv(options.data / "politeness/votes.csv.gz").group_by("id").agg(votes="label")
    rows = pl.read_csv(options.data / "politeness/items.csv.gz").join(votes, on="id", maintain_order="left")
    pool, test = rows[500:-1000], uneven.read(rows[-1000:].select("id", "text", "votes"))
    splits = {
        text.replace("&lt;", "<"): {name: sure * (name == label) + (1 - sure) / 3 for name in POLITENESS}
        for text, label, sure in pool.select("text", "gpt4o", "gpt4o_confidence").rows()
    }
    with mock(splits=splits) as url:
        texts, output = uneven.read(pool.select("id", "text")), folder / "answers.jsonl"
        uneven.ask(texts, classes=POLITENESS, llm="replay", endpoint=url, output=output)
    has_votes = pl.Series(np.random.default_rng(0).permutation(len(pool)) < 150)
    original = kl_after_training(test, pool.with_columns(pl.when(has_votes).then("votes")), machine="gpt4o")
    replayed = kl_after_training(test, pool.filter(has_votes).select("id", "text", "votes"), output, machine="llm")
    report("KL from replayed answers, and from the original file", f"{replayed:.3f} and {original:.3f}")
    return replayed <= original + 0.01


def tweets(options, folder):
    """A hundred tweets each with ten votes, with one and with none."""
    data = uneven.read(options.data / "vader/tweets-3class-train.csv")
    chosen = np.concatenate([np.flatnonzero(kind)[:100] for kind in (data.multi, data.single, ~data.labelled)])
    rows = pl.read_csv(options.data / "vader/tweets-3class-train.csv")[chosen]
    output = (options.output or folder) / f"tweets-{options.answers}.jsonl"
    place = {"llm": options.llm, "endpoint": options.endpoint, "output": output, "concurrency": 1}
    asked = uneven.ask(uneven.read(rows), classes=TONES, answers=options.answers, **place)
    both = uneven.read(rows, output, machine="llm")
    answers, commonest = answers_of(both, "llm"), both.distributions().argmax(axis=1)
    scored = answers.given & both.labelled
    matches = np.mean(answers.labels[scored] == commonest[scored])
    constant = np.bincount(commonest[scored]).max() / scored.sum()
    test = uneven.read(options.data / "vader/tweets-3class-test.csv")
    alone, helped = kl_after_training(test, rows), kl_after_training(test, rows, output, machine="llm")
    report(
        f"{options.llm} on 300 tweets, `{options.answers}`",
        f"{sum(asked.gaps.values())} gaps; matches the majority {matches:.0%} of the time, and a constant answer "
        f"{constant:.0%}; KL {helped:.3f} with its answers and {alone:.3f} without",
    )
    return helped <= alone + 0.01


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rate, memory, replay, tweets)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["rate", "memory", "replay"])
    parser.add_argument("--endpoint")
    parser.add_argument("--llm")
    parser.add_argument("--answers", default="stated")
    parser.add_argument("-o", "--output", type=Path, help="a folder that keeps the real LLM's answers")
    options, missed = parser.parse_args(), []
    for name in sorted(options.parts, key=list(parts).index):  # a child's peak memory starts at this process's
        with tempfile.TemporaryDirectory() as scratch:
            missed += [] if parts[name](options, Path(scratch)) else [name]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)
