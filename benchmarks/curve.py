"""KL against the number of labelled tweets, for `uneven` with no options and for other tools.

    python benchmarks/curve.py DATA [--seeds 0] [--plot FILE.png]

The draws and the file of results are those of `small_sets.py`. `rivals.py` has the other tools' settings.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import page
import small_sets
from matplotlib.figure import Figure

SIZES, TO_MATCH = (20, 50, 150, 600, 2000), 150
TOOLS = {
    "default": "uneven",
    "embeddings": "embeddings and logistic regression",
    "SetFit": "SetFit",
    "Trainer": "transformers Trainer",
}


def items_to_reach(kl, curve):
    """Interpolated between the sizes, on a log scale."""
    if min(curve) > kl:
        return f"over {SIZES[-1]:,}"
    return int(round(np.exp(np.interp(-kl, -np.minimum.accumulate(curve), np.log(SIZES))), -1))


def plot(curves, path):
    figure = Figure((6.4, 3.5), layout="constrained")
    axes = figure.subplots()
    for way, curve in curves.items():
        axes.plot(SIZES, curve, "o-", label=TOOLS[way], linewidth=2.8 if way == "default" else 1.2)
    axes.set(xscale="log", ylim=0, xlabel="labelled tweets, with three votes each")
    axes.set(ylabel="KL from people's votes, lower is better")
    axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--plot", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("studies/small-sets.jsonl"))
    options = parser.parse_args()
    kls = {
        (way, size): [small_sets.result_of(options, "tweets", size, seed, way)["kl"] for seed in options.seeds]
        for size, way in product(SIZES, TOOLS)
    }
    curves = {way: [np.mean(kls[way, size]) for size in SIZES] for way in TOOLS}
    ours = curves["default"][SIZES.index(TO_MATCH)]
    rows = [
        {"tool": TOOLS[way]}
        | {f"{size:,}": kl for size, kl in zip(SIZES, curve, strict=True)}
        | {f"items to match our {TO_MATCH}": items_to_reach(ours, curve)}
        for way, curve in curves.items()
    ]
    page.publish("curve", rows)
    if options.plot:
        plot(curves, options.plot)
