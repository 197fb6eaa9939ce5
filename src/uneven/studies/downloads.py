"""Public data sets, fetched and checked against their hashes."""

import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from uneven.support.atomic import new_file
from uneven.support.console import log
from uneven.support.errors import UnevenError, require_choice

_CHAOSNLI = (
    "https://huggingface.co/datasets/earino/chaosnli/resolve/eb7cc18dbfa0f161d93a2b22c7856ca0faafcf2b/raw",
    "https://raw.githubusercontent.com/jsbaan/calibration-on-disagreement-data/"
    "990e81cacadac5d0268160d1c02bad19d4ddb9a3/data/chaosNLI_v1.0",
)
_UFET = ("https://raw.githubusercontent.com/lina-luck/ufet/96c58208e218c6b8985800f1de28fb5310771d98/data/crowd",)
_UFET_TYPES = ("https://raw.githubusercontent.com/uwnlp/open_type/5ec279bf5c199881b25ac960af059b42b5f2f524/resources",)
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class File:
    """`places` are tried in order. `members` are the files to take out of an archive."""

    name: str
    sha256: str
    places: tuple[str, ...]
    members: tuple[str, ...] = ()


@dataclass(frozen=True)
class DataSet:
    credit: str
    licence: str
    files: tuple[File, ...]


DATA_SETS = {
    "chaosnli": DataSet(
        "Nie, Zhou and Bansal 2020",
        "CC BY-NC 4.0, which rules out commercial use",
        (
            File("chaosNLI_snli.jsonl", "99f9015ddda7d85f66a087452bc30d53974314fe27e7d589e2f41ad44bd509c1", _CHAOSNLI),
            File(
                "chaosNLI_mnli_m.jsonl", "8eb49b589488e7b1a9ec95fb8a864bd50f0509b4f808eed0aed3f8167617664d", _CHAOSNLI
            ),
            File(
                "chaosNLI_alphanli.jsonl", "f55817ecc11a02ba3030cd7d2c567d23843456809020723abad53f4fde024c9e", _CHAOSNLI
            ),
        ),
    ),
    "snli": DataSet(
        "Bowman et al. 2015",
        "CC BY-SA 4.0",
        (
            File(
                "snli_1.0.zip",
                "afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e",
                ("https://nlp.stanford.edu/projects/snli",),
                ("snli_1.0_train.jsonl", "snli_1.0_dev.jsonl"),
            ),
        ),
    ),
    "mnli": DataSet(
        "Williams et al. 2018",
        "it differs by genre, so see the authors' terms",
        (
            File(
                "multinli_1.0.zip",
                "049f507b9e36b1fcb756cfd5aeb3b7a0cfcb84bf023793652987f7e7e0957822",
                ("https://cims.nyu.edu/~sbowman/multinli",),
                ("multinli_1.0_train.jsonl", "multinli_1.0_dev_matched.jsonl"),
            ),
        ),
    ),
    "alphanli": DataSet(
        "Bhagavatula et al. 2020",
        "none that we know of, so see the authors' terms",
        (
            File(
                "alphanli-train-dev.zip",
                "24840b27553e93ec625ae020dbf78d92daeae4be31ebbd469a0c9f6f99ed1c8d",
                ("https://storage.googleapis.com/ai2-mosaic/public/alphanli",),
                ("train.jsonl", "train-labels.lst"),
            ),
        ),
    ),
    "ufet": DataSet(
        "Choi et al. 2018",
        "none that we know of, so see the authors' terms",
        (
            File("train.json", "4b74c177886e4271da4b742b7907e7bed4ee069d4f7a6980628a19c401f7c777", _UFET),
            File("dev.json", "95d0d817ac80615747f8b57dc70005e42c5fd0e35a8268cbab1a8c56696bcc0a", _UFET),
            File("test.json", "76cc77039bef0c635ffe7f956b6bcc76d1d299c35a7ca9bce5c5a3b1ed0fc11f", _UFET),
            File("types.txt", "a65d4fc6615f0c041981fbbd5495c82a223d106e295ad727370edebe0cde7215", _UFET_TYPES),
        ),
    ),
}


def download(name: str, data: Path, *, mirror: str | None = None) -> list[Path]:
    """Fetch what is not yet in `data/name`, and return the files to read. `mirror` replaces the usual places."""
    require_choice("data set", name, DATA_SETS)
    data_set, folder = DATA_SETS[name], data / name
    log.warning("%s is by %s. Licence: %s.", name, data_set.credit, data_set.licence)
    ready = []
    for file in data_set.files:
        path = folder / file.name
        if not path.exists():
            _fetch(file, (mirror.rstrip("/"),) if mirror else file.places, path)
        elif not _is_intact(path, file):
            raise UnevenError(f"{path} is not the published file: its SHA-256 differs. Move it away and try again.")
        ready += _unpacked(path, file.members) if file.members else [path]
    return ready


def _is_intact(path: Path, file: File) -> bool:
    import pooch

    return path.is_file() and bool(pooch.file_hash(str(path)) == file.sha256)


def _fetch(file: File, places: tuple[str, ...], path: Path) -> None:
    import pooch

    failures = []
    with new_file(path) as scratch:
        for address in (f"{place}/{file.name}" for place in places):
            log.info("Fetching %s", address)
            try:
                pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)(address, str(scratch), None)
            except OSError as error:
                failures.append(f"  {address} ({error.strerror or type(error).__name__})")
                continue
            if _is_intact(scratch, file):
                return
            failures.append(f"  {address} (it gave a file with another SHA-256)")
        raise UnevenError(
            f"Cannot get {file.name} from:\n" + "\n".join(failures) + f"\nFetch it some other way, save it as {path}, "
            f"and run this command again to check it. Its SHA-256 is {file.sha256}."
        )


def _unpacked(archive: Path, members: tuple[str, ...]) -> list[Path]:
    with zipfile.ZipFile(archive) as files:
        inside = {PurePosixPath(name).name: name for name in files.namelist()}
        for member in members:
            if member not in inside:
                raise UnevenError(f"{archive} does not hold {member}. Unpack it beside the archive yourself.")
            if not archive.with_name(member).exists():
                with new_file(archive.with_name(member)) as scratch, scratch.open("wb") as target:
                    shutil.copyfileobj(files.open(inside[member]), target)
    return [archive.with_name(member) for member in members]
