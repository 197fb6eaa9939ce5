"""Sizes far above real use. Past them, input is refused before it can exhaust memory."""

CELL_CHARACTERS = 10_000_000
NESTING = 50
VOTES_IN_A_CELL = 1_000_000_000

_ALWAYS_UNPACKED = 256 * 2**20
_EXPANSION = 200


def unpacked_bytes(packed_bytes: int) -> int:
    """What a compressed file of this size may unpack to."""
    return max(_ALWAYS_UNPACKED, _EXPANSION * packed_bytes)
