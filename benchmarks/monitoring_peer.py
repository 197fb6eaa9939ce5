"""Evidently's verdicts for `monitoring.py`, which runs this in an environment of its own and talks to it in JSON."""

import json
import sys

import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.metrics import DriftedColumnsCount

ON_OUTPUTS, ON_TEXTS = "Evidently, on the outputs", "Evidently, on the texts"


def outputs(records):
    rows = [
        {f"p_{name}": share for name, share in record["probabilities"].items()}
        | {"top": max(record["probabilities"].values()), "label": record["label"], "reason": record.get("reason", "")}
        for record in records
    ]
    frame, categories = pd.DataFrame(rows), ["label", "reason"]
    numbers = [name for name in frame if name not in categories]
    return Dataset.from_pandas(frame, DataDefinition(numerical_columns=numbers, categorical_columns=categories))


def texts(records):
    return Dataset.from_pandas(pd.DataFrame(records)[["text"]], DataDefinition(text_columns=["text"]))


def has_drifted(now, before):
    """By its default rule, that half of the columns have drifted."""
    (metric,) = Report([DriftedColumnsCount()]).run(now, before).dict()["metrics"]
    return metric["value"]["share"] >= 0.5


if __name__ == "__main__":
    given = json.load(sys.stdin)
    views = {ON_OUTPUTS: outputs, ON_TEXTS: texts}
    alarms = {
        case: {
            name: [has_drifted(view(draw), view(given["reference"])) for draw in draws] for name, view in views.items()
        }
        for case, draws in given["draws"].items()
    }
    print(json.dumps(alarms))
