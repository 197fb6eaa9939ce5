"""The ONNX export: a graph with the head and calibration, and a tokenizer with the prompt."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from uneven.exporting.exportable import Exportable, refusal
from uneven.exporting.graph import Graph
from uneven.exporting.quantisation import with_int8_weights
from uneven.networks import pretrained, templates
from uneven.networks.network import Network
from uneven.networks.transformer import TransformerEncoder
from uneven.predictor.blend import Blend
from uneven.predictor.hub import first_line
from uneven.predictor.linear_scorer import LinearScorer
from uneven.predictor.model import Model
from uneven.predictor.onnx_scorer import INPUTS, OnnxScorer
from uneven.predictor.outputs import Shares
from uneven.predictor.rubric import AnyModel, Rubric, models_in
from uneven.predictor.scorer import Scorer, as_input
from uneven.predictor.shape import TEXTS
from uneven.scoring.calibration import Calibration
from uneven.support.console import log

_LARGEST_GRAPH = 2**31  # bytes, in one file


def onnx_model(source: Exportable, model: AnyModel, *, int8: bool) -> AnyModel:
    """`source` has the scorer of `model`. With several questions, a graph ends in all their logits."""
    original = source.model.scorer
    scorer: Scorer
    models = models_in(model)
    if isinstance(original, Blend):
        members = tuple(each._replace(scorer=_of_member(each.scorer, source, int8=int8)) for each in original.members)
        scorer = replace(original, members=members)
    elif isinstance(original, Network) and len(models) == 1:
        scorer = _of_network(source, source.output.calibration, int8=int8)
        models = [replace(source.model, output=_after_the_graph(source.output))]
    else:
        scorer = _of_member(original, source, int8=int8)
    if not isinstance(scorer, OnnxScorer):
        log.warning("This export is not one graph, so it needs uneven to run. For one, export from uneven distil.")
    models = [_exported(each, scorer, int8=int8) for each in models]
    return Rubric.of(scorer, models) if len(models) > 1 else models[0]


def _exported(model: Model[Any], scorer: Scorer, *, int8: bool) -> Model[Any]:
    output = model.shares
    card = model.card | {"export": "onnx, int8" if int8 else "onnx"}
    if int8 and output.error_bound:
        log.warning(
            "The error bound was set before rounding to int8, so it holds only roughly. To make it a promise again, "
            "run uneven calibrate --max-error on the export."
        )
        output = replace(output, error_bound=replace(output.error_bound, is_exact=False))
    return replace(model, scorer=scorer, output=output, card=card)


def _of_member(scorer: Scorer, source: Exportable, *, int8: bool) -> Scorer:
    """The calibration applies to the whole blend, so it stays outside."""
    if isinstance(scorer, LinearScorer):
        return replace(scorer, is_export=True)
    return _of_network(replace(source, model=replace(source.model, scorer=scorer)), None, int8=int8)


def _of_network(source: Exportable, calibration: Calibration | None, *, int8: bool) -> OnnxScorer:
    encoder = source.encoder
    if encoder.config.prompt is not None and not encoder.config.templated:
        raise refusal("ONNX", "a tokenizer cannot apply its prompt in the way that it was trained")
    if 4 * sum(each.numel() for each in source.model.scorer.parameters()) >= _LARGEST_GRAPH:
        raise refusal("ONNX", "it is larger than the 2 GB that one file holds")
    tokenizer = _tokenizer(encoder)
    function = Graph(encoder, source.model.scorer.head, calibration)
    graph = _traced(function, tokenizer, source)
    if int8:
        graph = with_int8_weights(graph)
    return OnnxScorer(
        graph.SerializeToString(),
        tokenizer.to_str(),
        templates.bare(encoder.tokeniser.tokenizer).to_str(),
        windowing=encoder.windowing,
        link=calibration.link if calibration else None,
        max_length=encoder.config.max_length,
        reserved=max((len(ids) for ids, _ in function.hypotheses), default=0),
    )


def _tokenizer(encoder: TransformerEncoder) -> Any:
    config, tokenizer = encoder.config, encoder.tokeniser.tokenizer
    if config.templated:
        core = templates.with_prompt(tokenizer, config.prompt or "", config.max_length)
    elif config.bi_encoder:  # the graph takes the two texts apart by their type ids, and cuts each
        core = templates.bare(tokenizer, config.prefix)
        before, after = templates.special_ids(tokenizer)
        templates.set_template(core, [(before, 0), ("$A", 0), (after, 0), (before, 1), ("$B", 1), (after, 1)])
    else:
        core = templates.bare(tokenizer, config.prefix)
        core.enable_truncation(config.max_length)
    core.enable_padding(pad_id=encoder.pad_id, pad_token=core.id_to_token(encoder.pad_id) or "")
    return core


def _traced(graph: Graph, tokenizer: Any, source: Exportable) -> Any:
    config = source.encoder.config
    has_pairs = source.model.shape != TEXTS
    reads_types = "token_type_ids" in source.encoder.tokeniser.tokenizer.model_input_names and not config.templated
    names = list(INPUTS)[: 3 if has_pairs and (config.bi_encoder or reads_types) else 2]
    encodings = tokenizer.encode_batch([as_input(item, config.max_length) for item in source.sample.to_items()[:3]])
    example = tuple(torch.from_numpy(np.array([getattr(each, INPUTS[name]) for each in encodings])) for name in names)
    try:
        with _quietly(), torch.no_grad():
            program = torch.onnx.export(
                graph.eval(),
                example,
                input_names=names,
                output_names=["probabilities" if graph.calibration else "logits"],
                dynamic_shapes=[{0: "items", 1: "tokens"}] * len(names),
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise refusal("ONNX", f"torch cannot trace its encoder ({first_line(error.__cause__ or error)})") from error
    assert program is not None, "the exporter returns what it does not save"
    traced = program.model_proto
    for part in (traced.graph, *traced.graph.node, *traced.graph.value_info, *traced.graph.initializer):
        del part.metadata_props[:]  # stack traces, with this machine's paths
    return traced


def _after_the_graph(output: Shares) -> Shares:
    """The graph has applied the calibration."""
    calibration = output.calibration
    combinations = tuple(each.on_scaled_logits(calibration) for each in output.combinations)
    if calibration.smoothing and combinations:
        log.warning("The export cannot take in machines' answers, because smoothing cannot be undone.")
        combinations = ()
    return replace(output, calibration=Calibration(link=calibration.link), combinations=combinations)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter's warnings are about its own workings. Its result is checked afterwards."""
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), pretrained.quietly():
            yield
    finally:
        logging.disable(logging.NOTSET)
