"""Big inputs, with a tiny encoder so that all else shows.

    python benchmarks/scale.py [predict] [tag] [train] [--items 100000]

predict: peak memory and time for so many items and for ten times as many, from CSV, JSON Lines and Parquet.
tag: peak memory of predicting so many items with 10,000 classes. train: the wait for the first step with five
times as many unlabelled items.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

WORDS = [f"w{number}" for number in range(200)]
TAGS = 10_000


def make_encoder(folder):
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    core = Tokenizer(models.WordLevel({word: at for at, word in enumerate(["<pad>", "<unk>", *WORDS])}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>").save_pretrained(folder)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(WORDS) + 2, **sizes)).save_pretrained(folder)


def write_texts(path, items, classes=0):
    rng = np.random.default_rng(items)
    words = pl.DataFrame([pl.Series(f"{at}", WORDS).gather(rng.integers(len(WORDS), size=items)) for at in range(8)])
    frame = words.select(text=pl.concat_str(pl.all(), separator=" "))
    frame = frame.with_columns(label=pl.format("c{}", pl.int_range(items) % classes)) if classes else frame
    {".csv": frame.write_csv, ".jsonl": frame.write_ndjson, ".parquet": frame.write_parquet}[path.suffix](path)
    return path


def measured(*arguments):
    """Seconds and peak gigabytes of a command. A small process starts it: a child inherits its parent's peak."""
    script = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    script += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    start = time.perf_counter()
    command = [sys.executable, "-c", script, sys.executable, "-m", "uneven", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, int(done.stdout) * (1 if sys.platform == "darwin" else 1024) / 1e9


def predict(items):
    measured("train", write_texts(Path("votes.csv"), 40, 2), "-o", "model", "--encoder", "encoder")
    met = True
    for ending in ("csv", "jsonl", "parquet"):
        (time_1, peak_1), (time_10, peak_10) = (
            measured("predict", "model", write_texts(Path(f"in.{ending}"), size), "-o", f"out.{ending}")
            for size in (items, 10 * items)
        )
        print(
            f"{ending}: {time_1:.0f} s and {peak_1:.2f} GB; ten times as many, {time_10:.0f} s and {peak_10:.2f} GB",
            flush=True,
        )
        met &= peak_10 <= 1.2 * peak_1 and time_10 <= 11 * time_1
    return met


def tag(items):
    Path("classes.txt").write_text("".join(f"c{number}\n" for number in range(TAGS)))
    options = ("--encoder", "encoder", "--task", "tag", "--classes-file", "classes.txt", "--steps", 1)
    measured("train", write_texts(Path("tags.csv"), 40, 20), "-o", "tagger", *options)
    seconds, peak = measured("predict", "tagger", write_texts(Path("in.csv"), items), "-o", "out.jsonl")
    matrix = items * TAGS * 4 / 1e9
    print(f"tags: {seconds:.0f} s and {peak:.2f} GB, where items by classes would take {matrix:.1f} GB", flush=True)
    return peak < matrix


def train(items):
    files = write_texts(Path("votes.csv"), 1000, 2), write_texts(Path("in.csv"), 5 * items)
    command = [sys.executable, "-m", "uneven", "train", *files, "-o", "semi", "--encoder", "encoder"]
    start = time.perf_counter()
    with subprocess.Popen([*command, "--method", "mixup-semi"], stderr=subprocess.PIPE, text=True) as process:
        waits = [time.perf_counter() - start for line in process.stderr if line.startswith("Training for")]
    print(f"train: the first step began after {waits[0]:.0f} s (target 30 s)", flush=True)
    return waits[0] <= 30 and not process.returncode


if __name__ == "__main__":
    checks = {"predict": predict, "tag": tag, "train": train}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(checks))
    parser.add_argument("--items", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        make_encoder("encoder")
        met = [checks[name](options.items) for name in options.names]
    sys.exit(not all(met))
