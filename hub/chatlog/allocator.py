"""Makes the process give back the memory that a long record needed."""

import functools
import sys

LARGE = 1 << 19
_M_MMAP_THRESHOLD = -3


@functools.cache
def release_large_blocks() -> None:
    """Once glibc has freed one large block, it keeps all later ones for itself, unless its threshold is fixed."""
    if sys.platform == "linux":
        import ctypes  # a hub that sees no long record never loads it

        getattr(ctypes.CDLL(None), "mallopt", lambda *_: None)(_M_MMAP_THRESHOLD, LARGE)  # musl has none
