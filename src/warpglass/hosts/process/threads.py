"""One thread of the program, at the other end of the forwarder's line."""

import ctypes
import os
import select
import socket
import struct
from collections.abc import Callable, Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from warpglass.hosts.process.memory import Bytes, HostMemory, mapped
from warpglass.support.errors import Error

_HEADER = struct.Struct("II5q2Q")
_TRACE = slice(_HEADER.size, _HEADER.size + 64 * 8)
_ERRAND = struct.Struct("5Q")
_LONGEST_MESSAGE = 4096
_NO_SIGNAL = int(socket.MSG_NOSIGNAL)

CRASH, CALLED_BACK, STARTED, EXITING, LACKING, LOOKING, IDLE, TOUCHING, FIRST_CALL = range(9)
"""The numbers of messages: the forwarder's own, and then the program's calls."""


class Errand(IntEnum):
    """What the forwarder can be asked. The first ends the call."""

    RETURN = 0
    CALL_BACK = 1
    MAP = 2
    UNMAP = 3
    ALLOCATE = 4
    PRINT = 5
    FLUSH = 6
    FAIL = 7
    DROP_PAGES = 8
    GET_VARIABLE = 9
    NEW_FILE = 10
    START_IDLE_THREAD = 11
    ADOPT_CLOCKS = 12
    PROTECT = 13
    ADOPT_QUEUE = 14
    FIND_BLOCK = 32


class Stretch(NamedTuple):
    """The host code since a thread's last call. Times are in nanoseconds."""

    ended_at: int
    processor_time: int = 0
    has_blocked: int = False
    has_read_a_clock: int = False
    has_faulted: int = False
    """Whether its process has, on any page."""


class Message(NamedTuple):
    number: int
    version: int
    """The major one of the library that was called, or 0."""
    before: Stretch
    python_line: tuple[int, int]
    """The address of a script's name and a line of it, or zeros."""
    trace: Sequence[int]
    """Return addresses, innermost first."""
    arguments: bytes
    whole: bytes = b""


class HostThread:
    """Raises ConnectionError once the thread is gone."""

    def __init__(self, line: socket.socket, pid: int) -> None:
        self.line, self.pid, self.memory = line, pid, HostMemory(pid)
        self.on_resume: Callable[[], None] = lambda: None
        """Called just before it goes back to the program's code."""
        self.is_simulating = False
        """Whether it does Warpglass's work until its next call, and not the program's."""
        self.has_no_error = False
        """If so, it need not ask for its last error straight after this call."""

    @property
    def is_gone(self) -> bool:
        if self.line.fileno() < 0:  # we have hung up
            return True
        poll = select.poll()
        poll.register(self.line, select.POLLHUP)
        return bool(poll.poll(0))

    def path(self, name: str) -> Path:
        """Of a file that the program names, perhaps from its own working folder."""
        return Path(f"/proc/{self.pid}/cwd", name)

    def next_message(self) -> Message:
        message = self._receive()
        words, trace = _HEADER.unpack_from(message), memoryview(message)[_TRACE].cast("Q")
        before, arguments = Stretch(*words[2:7]), message[_TRACE.stop :]
        return Message(words[0], words[1], before, words[7:], trace, arguments, message)

    def finish(self, result: int) -> None:
        self.on_resume()
        self.line.send(_ERRAND.pack(Errand.RETURN, result, self.has_no_error, 0, 0), _NO_SIGNAL)

    def call_back(self, function: int, *arguments: int) -> None:
        """The thread runs a function of the program, and then sends CALLED_BACK."""
        self.on_resume()
        self._send(Errand.CALL_BACK, function, *arguments)

    def share(self, address: int, size: int) -> Bytes:
        content, found = self._share(Errand.MAP, address, size)
        if found != address:
            raise MemoryError(f"the program's address space is taken at {address:#x}")
        return content

    def share_queue(self, size: int) -> Bytes:
        """For its deferred calls. A program that has no room for it defers none."""
        return self._share(Errand.ADOPT_QUEUE, 0, size)[0]

    def unshare(self, address: int, size: int) -> None:
        self._ask(Errand.UNMAP, address, size)

    def drop_pages(self, address: int, size: int) -> None:
        """From its page table. Shared memory keeps its bytes."""
        self._ask(Errand.DROP_PAGES, address, size)

    def protect(self, address: int, size: int, protection: int) -> bool:
        """As mprotect. It refuses to close pages if the program handles SIGSEGV itself."""
        return bool(self._ask(Errand.PROTECT, address, size, protection))

    def adopt_clocks(self, page_file: int) -> None:
        self._ask(Errand.ADOPT_CLOCKS, file=page_file)

    def heap_block(self, address: int) -> range | None:
        """The one from malloc or new that holds the address. Only a check knows of any."""
        if not (found := self._ask(Errand.FIND_BLOCK, address)):
            return None
        start, size = self.memory.take(found, "QQ")
        return range(start, start + size)

    def new_string(self, text: bytes) -> int:
        address = self._ask(Errand.ALLOCATE, len(text) + 1)
        self.memory.write(address, text + b"\0")
        return address

    def print(self, text: bytes) -> None:
        """Through the program's own stdout, so that it keeps its place among the program's text."""
        self._ask(Errand.PRINT, self.new_string(text), len(text))

    def variable(self, name: str) -> str | None:
        """Of its environment as it is now."""
        address = self._ask(Errand.GET_VARIABLE, self.new_string(name.encode()))
        return self.memory.string(address) if address else None

    def new_file(self, name: str) -> int:
        """The program's descriptor of an empty file in memory, or -1."""
        return ctypes.c_int(self._ask(Errand.NEW_FILE, self.new_string(name.encode()))).value

    def start_idle_thread(self) -> None:
        """That thread then sends IDLE."""
        if error := self._ask(Errand.START_IDLE_THREAD):
            raise Error(f"The program cannot start a thread: {os.strerror(error)}.")

    def flush(self) -> None:
        self._ask(Errand.FLUSH)

    def fail(self, message: str) -> None:
        """Its process prints this as an error, and ends with status 2."""
        self._send(Errand.FAIL, self.new_string(message.encode(errors="replace")))

    def _share(self, errand: Errand, address: int, size: int) -> tuple[Bytes, int]:
        file = os.memfd_create("warpglass")
        try:
            os.ftruncate(file, size)
            return mapped(file, size), self._ask(errand, address, size, file=file)
        finally:
            os.close(file)

    def _ask(self, errand: Errand, *words: int, file: int | None = None) -> int:
        self._send(errand, *words, file=file)
        return int.from_bytes(self._receive(), "little")

    def _send(self, errand: Errand, *words: int, file: int | None = None) -> None:
        message = _ERRAND.pack(errand, *(*words, 0, 0, 0, 0)[:4])
        if file is None:
            self.line.send(message, _NO_SIGNAL)
        else:
            extra = socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", file)
            self.line.sendmsg([message], [extra], _NO_SIGNAL)

    def _receive(self) -> bytes:
        if message := self.line.recv(_LONGEST_MESSAGE):
            return message
        raise ConnectionResetError
