"""Keeps any number of profiles in a fixed amount of memory."""

import copy
import os
import pickle
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import Any

from warpglass.api.profile import Profile

_BYTES_IN_MEMORY = 8 << 20


class ProfileStore:
    """What does not fit goes to a nameless temporary file, which lasts as long as the store."""

    def __init__(self) -> None:
        self._file, self._lock = SpooledTemporaryFile(_BYTES_IN_MEMORY), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, profile: Profile) -> Callable[[], Profile]:
        """The result reads the profile back."""
        with self._lock:
            start = self._file.seek(0, os.SEEK_END)
            pickle.dump(profile, self._file)
        return _StoredProfile(self, start)

    def read(self, start: int) -> Profile:
        with self._lock:
            self._file.seek(start)
            profile: Profile = pickle.load(self._file)
        return profile


@dataclass(frozen=True)
class _StoredProfile:
    store: ProfileStore
    start: int

    def __call__(self) -> Profile:
        return self.store.read(self.start)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the profile itself, since another process cannot read the store."""
        return partial, (copy.copy, self())
