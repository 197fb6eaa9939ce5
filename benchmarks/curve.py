"""KL against the number of labelled tweets, for `uneven` with no options and for other tools.

    python benchmarks/curve.py DATA [--seeds 0] [--most-items 2000] [--plot FILE.png]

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


def items_to_reach(kl, sizes, curve):
    """Interpolated between the sizes, on a log scale."""
    if min(curve) > kl:
        return f"over {sizes[-1]:,}"
    return int(round(np.exp(np.interp(-kl, -np.minimum.accumulate(curve), np.log(sizes))), -1))


def plot(sizes, curves, path):
    figure = Figure((6.4, 3.5), layout="constrained")
    axes = figure.subplots()
    for way, curve in curves.items():
        axes.plot(sizes, curve, "o-", label=TOOLS[way], linewidth=2.8 if way == "default" else 1.2)
    axes.set(xscale="log", ylim=0, xlabel="labelled tweets, with three votes each")
    axes.set(ylabel="KL from people's votes, lower is better")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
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
    parser.add_argument("--most-items", type=int, default=SIZES[-1])
    options = parser.parse_args()
    sizes = [size for size in SIZES if size <= options.most_items]
    kls = {
        (way, size): [small_sets.result_of(options, "tweets", size, seed, way)["kl"] for seed in options.seeds]
        for size, way in product(sizes, TOOLS)
    }
    curves = {way: [np.mean(kls[way, size]) for size in sizes] for way in TOOLS}
    ours = curves["default"][sizes.index(TO_MATCH)]
    rows = [
        {"tool": TOOLS[way]}
        | {f"{size:,}": kl for size, kl in zip(sizes, curve, strict=True)}
        | {f"items to match our {TO_MATCH}": items_to_reach(ours, sizes, curve)}
        for way, curve in curves.items()
    ]
    page.publish("curve", rows)
    if options.plot:
        plot(sizes, curves, options.plot)
