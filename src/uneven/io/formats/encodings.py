"""Which encoding a text file is in."""

import codecs
import re
from pathlib import Path

from uneven.support.console import log
from uneven.support.errors import UnevenError, quoted

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_WESTERN = "cp1252"
# These are too easily taken for one another to be read on a guess. They are only suggested.
_OTHERS = (
    *("cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8-r", "mac-roman"),
    *("gb18030", "big5", "cp932", "shift_jis", "euc-jp", "cp949"),
)
# A few accents fit many encodings equally well, so it takes this much to speak against Windows-1252.
_FEWEST_BYTES_TO_JUDGE = 8
_CLEAR_LEAD = 3
_MOSTLY = 0.7
# How UTF-8 writes accented letters, curly quotes and emoji. Real Windows-1252 has no use for such pairs.
_TRACE_OF_UTF_8 = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2\x80|\xf0\x9f")
_WORD_BEYOND_ASCII = re.compile(r"\w{0,20}[^\x00-\x7f]\w{0,20}")


def check_known(encoding: str) -> None:
    try:
        "".encode(encoding)
        codecs.getincrementaldecoder(encoding)
    except (LookupError, ValueError) as error:
        raise UnevenError(
            f"Unknown encoding {quoted(encoding)}. Give --encoding a name such as utf-8, cp1251, gb18030 or cp932."
        ) from error


def encoding_of(path: Path, sample: bytes, named: str | None) -> str:
    """`sample` is the part of the file that is not plain ASCII, and `named` what the user said.

    A file in Unicode is read as such whatever is named, since one command may read files from several sources.
    """
    if not sample:
        return named or "utf-8"
    confidences = _confidences(sample)
    likeliest = next(iter(confidences), None)
    if likeliest in _UNICODE:
        return likeliest
    if named:
        return named

    # A damaged file is called UTF-8, so that decoding it names the line.
    if likeliest is None or _share_of_utf_8(sample) > _MOSTLY:
        return "utf-8"
    leads_clearly = confidences[likeliest] > _CLEAR_LEAD * confidences.get(_WESTERN, 0)
    if leads_clearly and _beyond_ascii(sample) >= _FEWEST_BYTES_TO_JUDGE:
        raise UnevenError(
            f"{path} is neither UTF-8 nor Windows-1252. If it says {_example(sample, likeliest)}, "
            f"give --encoding {likeliest}. Otherwise name the right encoding, or save the file as UTF-8."
        )
    if _TRACE_OF_UTF_8.search(sample):
        return "utf-8"
    log.warning(
        "%s is not UTF-8. Reading it as Windows-1252, in which it says %s. If that is wrong, give --encoding.",
        path,
        _example(sample, _WESTERN),
    )
    return _WESTERN


def _confidences(sample: bytes) -> dict[str, float]:
    """The encodings that can decode the sample, likeliest first."""
    import chardet

    guesses = chardet.detect_all(
        sample,
        include_encodings=(*_UNICODE, _WESTERN, *_OTHERS),
        ignore_threshold=True,
        compat_names=False,
        no_match_encoding=None,
    )
    return {guess["encoding"]: guess["confidence"] for guess in guesses if guess["encoding"]}


def _beyond_ascii(sample: bytes) -> int:
    return sum(byte > 127 for byte in sample)


def _share_of_utf_8(sample: bytes) -> float:
    """Of the bytes beyond ASCII."""
    valid = sample.decode("utf-8", "ignore").encode()
    return _beyond_ascii(valid) / max(1, _beyond_ascii(sample))


def _example(sample: bytes, encoding: str) -> str:
    words = _WORD_BEYOND_ASCII.findall(sample.decode(encoding, "replace"))
    return quoted(" ".join(words[:3]))
