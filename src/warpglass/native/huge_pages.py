"""Large arrays on the host's huge pages, which are used again once they are let go.

A timed run visits every resident warp in turn, and so more small pages than a TLB holds. Clearing
old pages takes a third as long as getting new ones.
"""

import mmap
import weakref
from collections import deque
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

PAGE_BYTES = 1 << 21
_MOST_SPARE_BYTES = 128 << 20

_spares: deque[mmap.mmap] = deque()


def take(size: int, cleared: bool) -> NDArray[np.uint8]:
    length = (size // PAGE_BYTES + 3) * PAGE_BYTES
    spare = _take_spare(length)
    pages = spare or _new_pages(length)
    whole = np.frombuffer(pages, np.uint8)
    weakref.finalize(whole, _keep, pages).atexit = False
    memory = whole[-whole.ctypes.data % PAGE_BYTES :][:size]
    if spare and cleared:
        memory.fill(0)
    return memory


def _new_pages(length: int) -> mmap.mmap:
    pages = mmap.mmap(-1, length, access=mmap.ACCESS_COPY)
    pages.madvise(mmap.MADV_HUGEPAGE)
    return pages


def _take_spare(length: int) -> mmap.mmap | None:
    for pages in _spares.copy():
        if len(pages) == length:
            with suppress(ValueError):  # another thread has taken it
                _spares.remove(pages)
                return pages
    return None


def _keep(pages: mmap.mmap) -> None:
    _spares.append(pages)
    with suppress(IndexError):
        while sum(map(len, _spares.copy())) > _MOST_SPARE_BYTES:
            _spares.popleft()
