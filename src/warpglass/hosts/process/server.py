"""Starts a command, and passes its processes' messages to a host until it ends."""

import os
import select
import socket
import struct
import subprocess
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple, Protocol

from warpglass.hosts.process.threads import HostThread, Message
from warpglass.support.errors import Error

_SECONDS_BETWEEN_LOOKS = 0.02
_MOST_EVENTS = 64


class Listener(Protocol):
    """Whatever it raises, other than ConnectionError, ends the program."""

    def hear(self, thread: HostThread, message: Message) -> None:
        """The thread waits until it is told to finish, now or later."""

    def forget(self, thread: HostThread) -> None:
        """The thread is gone."""

    def attend(self) -> None:
        """Called after every message, and many times a second."""


class Command(NamedTuple):
    words: Sequence[str]
    environment: Mapping[str, str]
    stdin: int | None
    stdout: int | None


def serve(command: Command, listener: Listener) -> int:
    """Its status, which is negative after a signal. Each thread has a socket of its own."""
    address = f"{os.getpid()}-warpglass-{uuid.uuid4().hex}"
    threads: dict[int, HostThread] = {}
    with ExitStack() as stack:
        poll = stack.enter_context(select.epoll())
        door = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        stack.callback(_hang_up, threads)
        poll.register(door, select.EPOLLIN)
        door.bind(f"\0{address}")
        door.listen(socket.SOMAXCONN)
        child = stack.enter_context(_start(command, address))
        stack.callback(child.terminate)

        def hear(seconds: float) -> None:
            for file, _ in poll.poll(seconds, _MOST_EVENTS):
                if not (thread := threads.get(file)):
                    _accept(door, poll, threads)
                    continue
                try:
                    listener.hear(thread, thread.next_message())
                except ConnectionError:
                    poll.unregister(file)
                    thread.line.close()
                    listener.forget(threads.pop(file))

        while child.poll() is None:
            next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            while time.monotonic() < next_look:
                hear(_SECONDS_BETWEEN_LOOKS)
                listener.attend()
        hear(0)  # of the threads that have only just gone
    return child.returncode


def _start(command: Command, address: str) -> subprocess.Popen[bytes]:
    words, environment, stdin, stdout = command
    try:
        return subprocess.Popen(
            words, stdin=stdin, stdout=stdout, env={**environment, "WARPGLASS_RUNTIME": address}
        )
    except OSError as error:
        raise Error(f"Cannot start {words[0]}: {error.strerror}.") from None


def _accept(door: socket.socket, poll: "select.epoll", threads: dict[int, HostThread]) -> None:
    line, _ = door.accept()
    pid, user, _ = struct.unpack("iII", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    if user == os.geteuid():
        poll.register(line, select.EPOLLIN)
        threads[line.fileno()] = HostThread(line, pid)
    else:
        line.close()


def _hang_up(threads: dict[int, HostThread]) -> None:
    for each in threads.values():
        each.line.close()
