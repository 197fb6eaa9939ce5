"""The public data in a folder, and the fixed parts into which ChaosNLI is cut."""

from dataclasses import dataclass, field
from pathlib import Path

import uneven
from uneven.data.annotations import Annotations
from uneven.support.errors import UnevenError

DEV_ITEMS, TEST_ITEMS = 100, 500
NAMES = {"snli": "SNLI", "mnli": "MNLI", "alphanli": "alphaNLI", "ufet": "UFET"}
UFET, UFET_DEV = "ufet", "ufet-dev"
UFET_DEV_ITEMS = 300  # the first of the dev file's, on which a threshold is chosen

_CHAOSNLI = {"snli": "chaosNLI_snli.jsonl", "mnli": "chaosNLI_mnli_m.jsonl", "alphanli": "chaosNLI_alphanli.jsonl"}
_TRAINING_FILES = {
    "snli": ("snli_1.0_train.jsonl", "train_sample.jsonl.gz"),
    "mnli": ("multinli_1.0_train.jsonl", "train_sample.jsonl.gz"),
    "alphanli": ("train.jsonl",),
    UFET: ("train.json",),
}


@dataclass(eq=False)
class Corpora:
    """Zhang et al. did not publish their test items, so ours are each ChaosNLI file's last lines."""

    folder: Path
    _read: dict[Path, Annotations] = field(default_factory=dict)

    def test(self, corpus: str) -> Annotations:
        if corpus == UFET_DEV:
            return self._read_first(UFET, ("dev.json",))[:UFET_DEV_ITEMS]
        return self._read_first(UFET, ("test.json",)) if corpus == UFET else self._chaosnli(corpus)[-TEST_ITEMS:]

    def pool(self, corpus: str, *, with_dev: bool = False) -> Annotations:
        """The items with many votes that may be trained on."""
        if corpus == UFET:
            return self.original(corpus)
        return self._chaosnli(corpus)[0 if with_dev else DEV_ITEMS : -TEST_ITEMS]

    def original(self, corpus: str) -> Annotations:
        """The corpus's own training items."""
        return self._read_first(corpus, _TRAINING_FILES[corpus])

    def _chaosnli(self, corpus: str) -> Annotations:
        return self._read_first("chaosnli", (_CHAOSNLI[corpus],))

    def _read_first(self, name: str, files: tuple[str, ...]) -> Annotations:
        path = self._first_of(name, files)
        if path not in self._read:
            self._read[path] = uneven.read(
                path, classes_file=self._first_of(name, ("types.txt",)) if name == UFET else None
            )
        return self._read[path]

    def _first_of(self, name: str, files: tuple[str, ...]) -> Path:
        path = next((path for file in files if (path := self.folder / name / file).is_file()), None)
        if path is None:
            raise UnevenError(
                f"There is no file {self.folder / name / files[0]}. "
                f"Get it with: uneven download {name} --data {self.folder}"
            )
        return path
