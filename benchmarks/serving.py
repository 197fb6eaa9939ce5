"""`uneven serve` under 32 clients for a minute, each sending one tweet at a time. For Linux.

python benchmarks/serving.py DATA MODEL
"""

import argparse
import http.client
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np
import protocol

import uneven

CLIENTS, SECONDS = 32, 60
BATCH_ROUNDS = 15  # one takes a second, in which the machine may be unusually fast or slow


def client(port, texts, expected, first):
    """Each answer's seconds, and its largest difference from `predict`."""
    connection, deadline, found = http.client.HTTPConnection("127.0.0.1", port), time.monotonic() + SECONDS, []
    for number in count(first, CLIENTS):
        if (start := time.monotonic()) > deadline:
            return found
        at = number % len(texts)
        connection.request("POST", "/predict", json.dumps({"items": [texts[at]]}), {"Content-Type": "application/json"})
        (record,) = json.load(connection.getresponse())["predictions"]
        found.append((time.monotonic() - start, np.abs(list(record["probabilities"].values()) - expected[at]).max()))
    return found


def megabytes(process):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1000


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model")
    options = parser.parse_args()
    texts, model = protocol.parts("tweets", options.data).test.texts, uneven.load(options.model)
    model.predict_proba(texts[:50])
    start = time.perf_counter()
    for _ in range(BATCH_ROUNDS):
        expected = model.predict_proba(texts)
    batch_rate = BATCH_ROUNDS * len(texts) / (time.perf_counter() - start)

    command = [sys.executable, "-m", "uneven", "serve", options.model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(CLIENTS) as pool:
        try:
            port = int(re.search(r":(\d+),", server.stderr.readline())[1])
            clients, memory = [pool.submit(client, port, texts, expected, first) for first in range(CLIENTS)], []
            for _ in range(4):
                time.sleep(SECONDS / 4)
                memory.append(round(megabytes(server)))
            seconds, differences = np.concatenate([each.result() for each in clients]).T
        finally:
            server.terminate()
    rate, (median, slow) = len(seconds) / SECONDS, 1000 * np.quantile(seconds, [0.5, 0.99])
    print(
        f"{rate:.0f} a second, {rate / batch_rate:.2f} of the batch rate of {batch_rate:.0f}; median {median:.0f} ms, "
        f"99th percentile {slow:.0f} ms; largest difference {differences.max():.1g}; MB each quarter: {memory}"
    )
    sys.exit(bool(rate < batch_rate / 2 or differences.max() > 1e-5 or memory[-1] > 1.1 * memory[0]))
