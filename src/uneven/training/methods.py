"""Methods as data: each lists its phases, and each phase its loss terms."""

from dataclasses import dataclass, replace
from typing import Literal

from uneven.support.console import log

# `labelled` is single and multi items shuffled together; `upsampled` repeats the rarer kind to match the other.
Pool = Literal["single", "multi", "unlabelled", "labelled", "upsampled"]


@dataclass(frozen=True)
class Term:
    """Cross-entropy on a batch from one pool, or on its mixture with a batch from `mixed_with`."""

    pool: Pool
    mixed_with: Pool | None = None

    @property
    def pools(self) -> tuple[Pool, ...]:
        return (self.pool,) if self.mixed_with in (None, self.pool) else (self.pool, self.mixed_with)

    @property
    def is_ramped(self) -> bool:
        return len(self.pools) == 2

    def __str__(self) -> str:
        return self.pool if self.mixed_with is None else f"{self.pool} mixed with {self.mixed_with}"


@dataclass(frozen=True)
class Phase:
    terms: tuple[Term, ...]
    is_finetuning: bool = False

    @property
    def pools(self) -> tuple[Pool, ...]:
        return tuple(dict.fromkeys(pool for term in self.terms for pool in term.pools))

    @property
    def mixes_within_a_pool(self) -> bool:
        return any(term.mixed_with == term.pool for term in self.terms)


@dataclass(frozen=True)
class Method:
    """One that `calibrates` ends by fitting the head on items that no phase saw; without phases, that is all items.

    One that `prompts` starts from the encoder's way of filling masks.
    """

    phases: tuple[Phase, ...]
    calibrates: bool = False
    prompts: bool = False

    @property
    def uses_unlabelled(self) -> bool:
        return any("unlabelled" in phase.pools for phase in self.phases)


_SS, _MM, _SM = Term("single", "single"), Term("multi", "multi"), Term("single", "multi")
_SU, _MU = Term("single", "unlabelled"), Term("multi", "unlabelled")
_THEN_MULTI = Phase((Term("multi"),), is_finetuning=True)
_TOGETHER = Phase((Term("labelled"),))

METHODS = {
    "auto": Method((_TOGETHER,), calibrates=True, prompts=True),
    "frozen": Method((), calibrates=True, prompts=True),
    "plain": Method((_TOGETHER,)),
    "upsample": Method((Phase((Term("upsampled"),)),)),
    "curriculum": Method((Phase((Term("single"),)), _THEN_MULTI)),
    "mixup": Method((Phase((_SS, _MM, _SM)),)),
    "mixup-semi": Method((Phase((_SS, _MM, _SM, _SU, _MU)),)),
    "mixup-semi-curriculum": Method((Phase((_SS, _SU)), _THEN_MULTI)),
}


def runnable_phases(method: Method, available: set[Pool]) -> list[Phase]:
    """The method without the terms and phases that have no items."""
    phases, dropped = [], []
    for phase in method.phases:
        terms = tuple(term for term in phase.terms if set(term.pools) <= available)
        dropped += [term for term in phase.terms if term not in terms]
        if terms:
            phases.append(replace(phase, terms=terms))
    if dropped:
        absent = sorted({pool for term in dropped for pool in term.pools} - available)
        log.warning(
            "There are no %s items, so these terms drop out: %s.", " or ".join(absent), "; ".join(map(str, dropped))
        )
    return phases
