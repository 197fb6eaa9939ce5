"""The scorer of an ONNX export. It needs onnxruntime and tokenizers, and no torch."""

from __future__ import annotations

import json
import math
import os
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from annotated_types import Gt

from uneven.data.types import Bools, Floats, Item
from uneven.predictor.scorer import are_too_many_characters, as_input
from uneven.predictor.windows import Windowing, split_all
from uneven.scoring.links import LINKS, LinkName
from uneven.support.errors import UnevenError
from uneven.support.markers import GRAPH, ONNX_FOLDER
from uneven.support.stored import parsed

TOKENIZER, _PLAIN_TOKENIZER = "tokenizer.json", "plain-tokenizer.json"
# The graph's possible inputs, and the attribute of a tokenizer's encoding that fills each.
INPUTS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}

_TOKENS_PER_RUN = 512  # more would not fit a core's cache
_LENGTH_STEP = 8  # a little padding lets the few items of a server's batch share runs
_SMALLEST, _LARGEST = float(np.finfo(np.float32).tiny), 1 - float(np.finfo(np.float32).epsneg)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Description:
    """`reserved` of the `max_length` tokens go to what the graph puts after the text."""

    link: LinkName | None
    max_length: Annotated[int, Gt(0)]
    reserved: int = 0
    windowing: Windowing | None = None


@dataclass(frozen=True, eq=False, repr=False)
class OnnxScorer(_Description):
    """The graph ends in calibrated probabilities, or without a `link` in the logits of a blend's member."""

    graph: bytes
    tokenizer_json: str
    plain_tokenizer_json: str = ""  # without prompt or limit, to find the windows with

    folder_kind = ONNX_FOLDER
    items_at_once = 4096

    @classmethod
    def load(cls, folder: Path, description: dict[str, Any]) -> OnnxScorer:
        tokenizer_json = (folder / TOKENIZER).read_text(encoding="utf-8")
        stored = parsed(_Description, description)
        plain_json = (folder / _PLAIN_TOKENIZER).read_text(encoding="utf-8") if stored.windowing else ""
        return cls((folder / GRAPH).read_bytes(), tokenizer_json, plain_json, **vars(stored))

    def save(self, folder: Path) -> dict[str, Any]:
        (folder / GRAPH).write_bytes(self.graph)
        (folder / TOKENIZER).write_text(self.tokenizer_json, encoding="utf-8")
        described = {"kind": "onnx", "link": self.link, "max_length": self.max_length, "reserved": self.reserved}
        if self.windowing is None:
            return described
        (folder / _PLAIN_TOKENIZER).write_text(self.plain_tokenizer_json, encoding="utf-8")
        return described | {"windowing": asdict(self.windowing)}

    def logits(self, items: Sequence[Item], classes: int) -> Floats:
        split = split_all(items, self.windowing, self._token_spans)
        return split.means(self._of_windows(split.windows, classes))

    def are_cut(self, items: Sequence[Item]) -> Bools:
        split = split_all(items, self.windowing, self._token_spans)
        return split.are_cut(self._are_too_long(split.windows))

    def _of_windows(self, items: Sequence[Item], classes: int) -> Floats:
        encodings = self._encoded(items)
        for encoding in encodings:
            encoding.pad(self._padded_length(len(encoding)), **self._padding)
        batches = _of_equal_length([len(each) for each in encodings])
        inputs = [[encodings[position] for position in batch] for batch in batches]
        if len(items) == 1:
            results = [self._run(self._session_on_all_cores, inputs[0])]
        else:  # a batch per core is faster than all cores on each batch
            session = self._session_on_one_core
            with ThreadPoolExecutor(_cores()) as pool:
                results = list(pool.map(lambda batch: self._run(session, batch), inputs))
        shares = np.empty((len(items), classes))
        shares[np.concatenate(batches)] = np.concatenate(results)
        if self.link is None:
            return shares
        return LINKS[self.link].undone(np.minimum(shares, _LARGEST), _SMALLEST)

    def _are_too_long(self, items: Sequence[Item]) -> Bools:
        room, is_cut = self.max_length - self.reserved, are_too_many_characters(items, self.max_length)
        # A token takes at least a byte, and a prompt less than half the room.
        long = [at for at, item in enumerate(items) if 2 * len("".join(item.texts).encode()) > room]
        for at, encoding in zip(long, self._encoded([items[at] for at in long]), strict=True):
            # A tokenizer that cuts nothing leaves that to the graph, which reads the texts of a pair one by one.
            lengths = [len(encoding)] if self._tokenizer.truncation else np.bincount(encoding.type_ids)
            is_cut[at] |= max(lengths) >= room
        return is_cut

    def __getstate__(self) -> dict[str, Any]:
        """Without the sessions, so that it can be sent to another process."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(self.tokenizer_json)
        tokenizer.no_padding()
        return tokenizer

    @cached_property
    def _plain_tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        return Tokenizer.from_str(self.plain_tokenizer_json)

    def _token_spans(self, text: str) -> list[tuple[int, int]]:
        return list(self._plain_tokenizer.encode(text, add_special_tokens=False).offsets)

    @cached_property
    def _padding(self) -> dict[str, Any]:
        stated = json.loads(self.tokenizer_json)["padding"]
        return {name: stated[name] for name in ("pad_id", "pad_type_id", "pad_token")}

    @cached_property
    def _session_on_one_core(self) -> Any:
        return self._new_session(1)

    @cached_property
    def _session_on_all_cores(self) -> Any:
        return self._new_session(_cores()) if _cores() > 1 else self._session_on_one_core

    def _new_session(self, threads: int) -> Any:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it reports to Microsoft, and reads this on import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # it would keep a plan for every shape of batch
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])

    def _encoded(self, items: Sequence[Item]) -> list[Any]:
        if any(item.more_texts or item.mention for item in items):
            raise UnevenError("An export takes only texts and text pairs.")
        encodings = self._tokenizer.encode_batch_fast([as_input(item, self.max_length) for item in items])
        return list(encodings)

    def _padded_length(self, length: int) -> int:
        """From the item's own length alone, so that its rounding to int8 does not depend on its neighbours."""
        steps = max(1, math.ceil(length / _LENGTH_STEP))  # some tokenizers give an empty text no token at all
        return min(steps * _LENGTH_STEP, self.max_length)

    @staticmethod
    def _run(session: Any, encodings: Sequence[Any]) -> Floats:
        names = [each.name for each in session.get_inputs()]
        feed = {name: np.array([getattr(each, INPUTS[name]) for each in encodings], np.int64) for name in names}
        shares: Floats = session.run(None, feed)[0]
        return shares


def _of_equal_length(lengths: Sequence[int]) -> list[list[int]]:
    """Batches of positions."""
    by_length = defaultdict(list)
    for position, length in enumerate(lengths):
        by_length[length].append(position)
    batches = []
    for length, positions in sorted(by_length.items(), reverse=True):
        size = max(1, _TOKENS_PER_RUN // length)
        batches += [positions[start : start + size] for start in range(0, len(positions), size)]
    return batches


def _cores() -> int:
    """As many as torch would use."""
    if (stated := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(1, int(stated))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
