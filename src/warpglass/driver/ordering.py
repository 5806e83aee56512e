"""CUDA's rules for which commands of one GPU follow which.

A command follows the one before it in its stream. The legacy default stream and the blocking
streams also take turns: each waits for the other's work so far. A thread's own default stream is
a blocking stream like any other.
"""

from warpglass.driver.commands import Command, Stream


class Ordering:
    def __init__(self) -> None:
        self._last_legacy: list[Command] = []
        self._since_legacy: dict[Stream, Command] = {}
        """The last command of each blocking stream that has had one since."""
        self._since_join: dict[Stream | None, Command] = {}

    def before(self, stream: Stream) -> list[Command]:
        if stream.is_legacy:
            return [*self._last_legacy, *self._since_legacy.values()]
        own = [stream.last] if stream.last else []
        return own + self._last_legacy if stream.is_blocking else own

    def add(self, stream: Stream, command: Command) -> list[Command]:
        """Puts a command at the end of a stream, and gives those that it follows."""
        before = self.before(stream)
        stream.last = self._since_join[stream] = command
        if stream.is_legacy:
            self._last_legacy, self._since_legacy = [command], {}
        elif stream.is_blocking:
            self._since_legacy[stream] = command
        return before

    def add_node(self, stream: Stream, command: Command) -> None:
        """A graph's node is in no stream's order, but it keeps its GPU busy."""
        if stream.last is None:  # in the stream of the launch, the graph's end stands for it
            self._since_join[stream] = command

    def latest(self) -> list[Command]:
        """Those that together follow the work of all streams."""
        return list(self._since_join.values())

    def join(self, command: Command) -> list[Command]:
        """What a command must follow to come after the work of all streams. It holds up none."""
        before, self._since_join = self.latest(), {None: command}
        return before
