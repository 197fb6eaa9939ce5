"""The public data in a folder, and the fixed parts into which ChaosNLI is cut."""

from dataclasses import dataclass, field
from pathlib import Path

from uneven.data.annotations import Annotations
from uneven.errors import UnevenError
from uneven.io.reading import read

DEV_ITEMS, TEST_ITEMS = 100, 500
NAMES = {"snli": "SNLI", "mnli": "MNLI", "alphanli": "alphaNLI"}

_CHAOSNLI = {"snli": "chaosNLI_snli.jsonl", "mnli": "chaosNLI_mnli_m.jsonl", "alphanli": "chaosNLI_alphanli.jsonl"}
_TRAINING_FILES = {
    "snli": ("snli_1.0_train.jsonl", "train_sample.jsonl.gz"),
    "mnli": ("multinli_1.0_train.jsonl", "train_sample.jsonl.gz"),
    "alphanli": ("train.jsonl",),
}


@dataclass(eq=False)
class Corpora:
    """Zhang et al. did not publish their test items, so ours are each ChaosNLI file's last lines."""

    folder: Path
    _read: dict[Path, Annotations] = field(default_factory=dict)

    def test(self, corpus: str) -> Annotations:
        return self._chaosnli(corpus)[-TEST_ITEMS:]

    def pool(self, corpus: str, *, with_dev: bool = False) -> Annotations:
        """The ChaosNLI items that may be trained on."""
        return self._chaosnli(corpus)[0 if with_dev else DEV_ITEMS : -TEST_ITEMS]

    def original(self, corpus: str) -> Annotations:
        """The corpus's own training items."""
        return self._first_of(corpus, _TRAINING_FILES[corpus])

    def _chaosnli(self, corpus: str) -> Annotations:
        return self._first_of("chaosnli", (_CHAOSNLI[corpus],))

    def _first_of(self, name: str, files: tuple[str, ...]) -> Annotations:
        path = next((path for file in files if (path := self.folder / name / file).is_file()), None)
        if path is None:
            raise UnevenError(
                f"There is no file {self.folder / name / files[0]}. "
                f"Get it with: uneven download {name} --data {self.folder}"
            )
        if path not in self._read:
            self._read[path] = read(path)
        return self._read[path]
