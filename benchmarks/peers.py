"""`--effort quick` beside other tools, on the same 3,000 votes. It must reach the Trainer's KL in a third of its time.

    python benchmarks/peers.py DATA [tweets] [dynasent] [--tools quick Trainer] [--dev]

Times are those of the processor. `rivals.py` has the other tools' settings.
"""

import argparse
import os
import sys
import time
from pathlib import Path

import page
import protocol
from rivals import RIVALS
from scipy.special import softmax

import uneven

EFFORTS = ("quick", "normal", "best")
HELD_OUT = 50


def measure(tool, train, scored):
    parts = uneven.split(train, test=HELD_OUT)
    start = time.process_time()
    fitted = RIVALS[tool](parts.train, parts.test) if tool in RIVALS else uneven.Classifier(effort=tool).fit(train)
    seconds = time.process_time() - start
    if tool in RIVALS:
        fitted = uneven.Predictions(scored.ids, train.classes, softmax(fitted(scored.texts), axis=1))
    return {"KL": uneven.evaluate(fitted, scored).results["model"].kl, "seconds": round(seconds)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=["tweets", "dynasent"])
    parser.add_argument("--tools", nargs="+", choices=[*EFFORTS, *RIVALS], default=["quick", "Trainer"])
    parser.add_argument("--dev", action="store_true", help="score on dev items")
    options = parser.parse_args()
    os.environ["UNEVEN_CACHE_MB"] = "0"
    met = True
    for name in options.names:
        train, dev, test = protocol.budgeted(name, options.data, seed=0)
        found = {}
        for tool in options.tools:
            found[tool] = measure(tool, train[train.labelled], dev if options.dev else test)
            page.publish("peers", [{"set": name, "tool": tool} | found[tool]], keys=2, only_print=options.dev)
        if (quick := found.get("quick")) and (peer := found.get("Trainer")):
            met &= quick["KL"] <= peer["KL"] and quick["seconds"] <= peer["seconds"] / 3
    sys.exit(not met)
