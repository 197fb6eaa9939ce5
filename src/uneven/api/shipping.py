"""`distil` and `export`: a model made small, and put in a form that other software runs."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from uneven.api.classifier import Classifier, any_model_from, from_model
from uneven.data.annotations import Annotations
from uneven.data.types import Floats
from uneven.predictor.folder import save_model
from uneven.predictor.rubric import AnyModel, Rubric, models_in
from uneven.scoring.links import LINKS, Link
from uneven.support.console import errors_only, log
from uneven.support.display import Shown
from uneven.support.errors import UnevenError, naming_missing_packages, require_choice, require_whole
from uneven.support.markers import ONNX_FOLDER, TRANSFORMERS_FOLDER
from uneven.support.outputs import check_output_folder, new_output_folder
from uneven.training.settings import Settings

FORMS = {"onnx": ONNX_FOLDER, "transformers": TRANSFORMERS_FOLDER}

_LARGEST_DIFFERENCE, _LARGEST_INT8_KL = 1e-4, 0.005


@dataclass(frozen=True, repr=False)
class Exported(Shown):
    """What `export` wrote, and how its probabilities differ from the original's on the sample items."""

    output: str
    to: str
    int8: bool
    megabytes: float
    sample_items: int
    largest_difference: float
    mean_kl: float


def distil(
    model: Classifier | str | os.PathLike[str],
    data: Annotations,
    *,
    encoder: str | os.PathLike[str] | None = None,
    layers: int | None = None,
    settings: Settings | None = None,
    seed: int = 0,
) -> Classifier:
    """A small model that imitates this one on the data's texts, and learns their votes too, where they have any.

    Its `card_["distillation"]` has both models' held-out score, size and speed, and how far they differ.

    Args:
        encoder: The small model's, by hub name or folder.
        layers: Keep only so many of its lowest layers, for speed.

    >>> large = uneven.Classifier(method="frozen").fit(["great", "awful"], ["pos", "neg"])
    >>> texts = uneven.Annotations.from_votes([f"{word} day {n}" for word in ("great", "awful") for n in range(30)])
    >>> uneven.distil(large, texts, settings=uneven.Settings(steps=2)).classes_.tolist()
    ['neg', 'pos']
    """
    with naming_missing_packages():
        from uneven.training.distillation import distilled

    require_whole("seed", seed)
    if layers is not None:
        require_whole("layers", layers, least=1)
    settings = settings or Settings()
    teacher = any_model_from(model, settings.device)
    name = None if encoder is None else os.fspath(encoder)
    return from_model(distilled(teacher, data, name, None if layers is None else int(layers), settings, int(seed)))


def export(
    model: Classifier | str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    to: str = "onnx",
    int8: bool = False,
    sample: Annotations | None = None,
    keep_annotators: bool = False,
    force: bool = False,
) -> Exported:
    """Write a folder that other software runs, if that gives the model's own probabilities.

    Args:
        to: `onnx`, for onnxruntime and tokenizers, or `transformers`, for its stock pipeline.
        int8: With `onnx`, a quarter of the size and faster, for slightly other probabilities.
        sample: Items to compare the two on, in place of built-in English sentences.
        keep_annotators: With `onnx`, include the annotator effects. Whoever guesses a name can look that person up.
        force: Write into a folder that is no earlier export, or that was changed since.

    >>> model = uneven.Classifier(method="frozen").fit(["great", "awful"], ["pos", "neg"])
    >>> uneven.export(model, "my-export", to="onnx").largest_difference < 1e-4
    True
    >>> uneven.load("my-export").predict(["great"]).tolist()
    ['pos']
    """
    folder = Path(output)
    require_choice("form of export", to, FORMS)
    if to != "onnx" and (int8 or keep_annotators):
        raise UnevenError(f"{'--int8' if int8 else '--keep-annotators'} is for --to onnx. Leave it out.")
    if not isinstance(model, Classifier) and folder.resolve() == Path(model).resolve():
        raise UnevenError(f"{folder} is the model itself, and would be lost. Name a new folder.")
    check_output_folder(folder, FORMS[to], force=force)
    with naming_missing_packages():
        from uneven.exporting import to_onnx, to_transformers
        from uneven.exporting.exportable import Exportable

    original = any_model_from(model, "cpu")
    if isinstance(original, Rubric) and to != "onnx":
        raise UnevenError("A stock classifier answers one question. Use --to onnx, or export model.question(NAME).")
    models = [each if keep_annotators else each.without_annotators() for each in models_in(original)]
    source = Exportable.of(replace(models[0], scorer=original.scorer), "ONNX" if to == "onnx" else to, sample)
    in_fp32 = Rubric.of(source.model.scorer, models) if len(models) > 1 else source.model
    links = [LINKS[each.output.link] for each in models]
    log.info("Exporting, and checking the export on %d items.", len(source.sample))
    with errors_only():
        expected = _probabilities(in_fp32, source.sample)
    if to == "onnx":
        exported = to_onnx.onnx_model(source, in_fp32, int8=int8)
        differences = _checked(expected, _probabilities(exported, source.sample), links, int8=int8)
        save_model(exported, folder, force=force)
    else:
        with new_output_folder(folder, TRANSFORMERS_FOLDER, force=force) as fresh:
            to_transformers.write_folder(source, fresh)
            differences = _checked(expected, [to_transformers.predicted_by_pipeline(source, fresh)], links, int8=False)
    megabytes = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6
    return Exported(str(output), to, int8, round(megabytes, 1), len(source.sample), **differences)


def _probabilities(model: AnyModel, sample: Annotations) -> list[Floats]:
    """For each question."""
    models = model.sharing().values() if isinstance(model, Rubric) else [model]
    items = Annotations.from_items(sample.to_items())
    return [each.predict(items).probabilities for each in models]


def _checked(expected: list[Floats], found: list[Floats], links: list[Link], *, int8: bool) -> dict[str, Any]:
    """Of several questions, the worst counts."""
    largest = float(np.abs(np.hstack(found) - np.hstack(expected)).max())
    kl = float(np.max([link.kl(*pair).mean() for link, *pair in zip(links, expected, found, strict=True)]))
    if int8 and not kl <= _LARGEST_INT8_KL:
        raise UnevenError(
            f"In int8 the model's answers are a mean KL of {kl:.4f} from its own, where {_LARGEST_INT8_KL} is allowed. "
            "Nothing was written. Leave --int8 out, or export a model from uneven distil."
        )
    if not int8 and not largest <= _LARGEST_DIFFERENCE:
        raise UnevenError(
            f"The export's probabilities differ from the model's by up to {largest:.2g}, where {_LARGEST_DIFFERENCE} "
            "is allowed. Nothing was written. Export a model from uneven distil."
        )
    return {"largest_difference": largest, "mean_kl": kl}
