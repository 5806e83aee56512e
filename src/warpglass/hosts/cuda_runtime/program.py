"""The state of a running program: of all its processes, of each one, and of each thread."""

import itertools
import os
import re
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from warpglass.driver.allocations import Allocation
from warpglass.driver.commands import HostFunction, Stream
from warpglass.driver.graphs.capture import CapturingThread
from warpglass.driver.observer import Observer
from warpglass.driver.platform import Platform
from warpglass.driver.program_context import ProgramContext
from warpglass.driver.status import Failure, Status
from warpglass.frontends.executables.device_code import DeviceCode, shown_name
from warpglass.frontends.executables.toolkit import Toolkit
from warpglass.hosts.cuda_runtime.contexts import CudaContext
from warpglass.hosts.cuda_runtime.declarations import Declarations
from warpglass.hosts.cuda_runtime.host_functions import HostFunctions
from warpglass.hosts.cuda_runtime.images import Image, Symbol
from warpglass.hosts.cuda_runtime.loading import LoadedKernel, load_kernel
from warpglass.hosts.cuda_runtime.open_pages import OpenPages
from warpglass.hosts.cuda_runtime.texture_settings import Binding, ImageObject
from warpglass.hosts.process.deferred import DeferredCalls
from warpglass.hosts.process.lines import HostLines, LineTables
from warpglass.hosts.process.threads import HostThread
from warpglass.hosts.settings import Settings
from warpglass.results import FindingKind, Location

T = TypeVar("T")

_FIRST_HANDLE = 0x100


class Registered(NamedTuple):
    """Host memory that the program has pinned, and its twin on the device if it asked for one."""

    size: int
    gpu: int
    twin: Allocation | None = None


@dataclass
class ThreadState:
    contexts: list[CudaContext] = field(default_factory=list)
    """The last is current."""
    own_streams: dict[ProgramContext, Stream] = field(default_factory=dict)
    """Its default streams, as cudaStreamPerThread names them."""
    capturing: CapturingThread = field(default_factory=CapturingThread)
    last_error: Status = Status.SUCCESS
    host_function: HostFunction | None = None
    """The one that it is running."""

    @property
    def ordinal(self) -> int:
        """Of its current device."""
        return self.contexts[-1].ordinal if self.contexts else 0


class Guest(Protocol):
    """What another API, such as OpenCL, keeps for a process."""

    def explain(self, call: Any, address: int, size: int, how: int) -> bool:
        """Reports a host access, and opens its pages. False if it did not close them."""

    def end(self) -> None:
        """The process has ended."""


@dataclass
class Program:
    settings: Settings
    toolkit: Toolkit
    observer: Observer
    lines: HostLines
    declarations: Declarations
    started: float = field(default_factory=time.monotonic)
    is_stopped: bool = False
    """It cannot go on, or has met a limit. A finding has said why."""
    processes: dict[int, "Process"] = field(default_factory=dict)
    """Those that have made a call, and have not ended."""

    def is_overdue(self, by_seconds: float = 0) -> bool:
        timeout = self.settings.timeout
        return timeout is not None and time.monotonic() >= self.started + timeout + by_seconds

    @property
    def must_end(self) -> bool:
        return self.is_stopped or self.observer.has_seen_enough or self.is_overdue()

    def overdue(self) -> str:
        return f"the program was still running after {self.settings.timeout:g} s"

    def seconds_left(self) -> float | None:
        timeout = self.settings.timeout
        return None if timeout is None else self.started + timeout - time.monotonic()


class Process:
    """The driver's state, with what only the runtime API adds to it."""

    def __init__(self, program: Program, lifeline: HostThread, image: Image) -> None:
        self._program, self.lifeline, self.image = program, lifeline, image
        self.name = program.lines.whole_file.file if program.settings.files else _name(lifeline.pid)
        self.lines = LineTables(program.lines, lifeline.pid, Location(self.name, 0))
        self._new_handles = itertools.count(_FIRST_HANDLE, 0x10)
        self.fault: Status | None = None
        """A kernel's. It lasts as long as the process."""
        self.is_fault_known = False
        """Launches do not wait, so the host learns of a fault only from a later call."""
        self.unprinted = ""
        self.last_poll = 0.0
        """When its waiting kernels last looked at memory for no other reason than time."""
        self.constants: dict[bytes, int] = {}
        """The addresses of those that have been put into the program."""
        self.host_functions = HostFunctions()
        self.caller = lifeline
        """The thread whose call is being answered."""
        settings = program.settings
        self.platform = Platform(
            settings.device,
            program.observer,
            settings.gpus,
            lambda name: self.caller.variable(name),
            os.environ.get("WARPGLASS_REUSE") != "0" and not program.observer.is_interactive,
        )
        self.allocations, self.streams = self.platform.allocations, self.platform.streams
        self.open_pages = OpenPages(self.streams)
        self.is_initialized = False
        """By cuInit, or by any call of the runtime API."""
        self.contexts = [CudaContext(each, True) for each in range(program.settings.gpus)]
        """The primary ones by ordinal, and then those that the program has created."""
        self.registered: dict[int, Registered] = {}
        self.unfreed: dict[Allocation, Location] = {}
        """In a check, what the program has allocated and made no call to free, and where."""
        self.is_exiting = False
        """Whether it has come to an orderly end."""
        self.gone_since: float | None = None
        """When work that was running for it found that it had ended."""
        self.image_objects: dict[int, ImageObject] = {}
        """By the handle that kernels know."""
        self.bindings: dict[tuple[int, int], Binding] = {}
        """By the address of a texture or surface reference, and the GPU."""
        self.deferred: DeferredCalls | None = None
        """If its calls may be."""
        self.guest: Guest | None = None
        self.handles: dict[int, object] = {}
        self._handles_of: dict[object, int] = {}
        self._kernels: dict[tuple[Symbol, int], LoadedKernel] = {}

    @property
    def is_calm(self) -> bool:
        """Whether all work has ended, and left nothing that a call would have to tell."""
        return self.streams.is_idle and not (self.fault or self.unprinted)

    def is_private(self) -> bool:
        """Whether the GPU's work meets the host's, and other processes', only in calls."""
        is_shared = self.registered or self.bindings or self.platform.captures.positions
        return not is_shared and all(each.is_private for each in self.allocations.live.values())

    def forget(self, gpu: int, place: str) -> None:
        """All that was made while this GPU was current."""
        for handle in [key for key, each in self.image_objects.items() if each.gpu == gpu]:
            del self.image_objects[handle]
            self.platform.textures.destroy(handle, place)
        self.bindings = {key: each for key, each in self.bindings.items() if key[1] != gpu}
        self.registered = {k: each for k, each in self.registered.items() if each.gpu != gpu}
        self.handles = {k: v for k, v in self.handles.items() if getattr(v, "gpu", None) != gpu}
        self._handles_of = {k: v for k, v in self._handles_of.items() if v in self.handles}
        self._kernels = {key: each for key, each in self._kernels.items() if key[1] != gpu}

    def unload(self, module: int, thread: HostThread) -> None:
        """Its variables stay if some work, which may use them, has not ended."""
        del self.image.modules[module]
        self._kernels = {k: each for k, each in self._kernels.items() if k[0].module != module}
        addresses = [each for context in self.platform.contexts for each in context.unload(module)]
        for address in () if self.streams.has_work else addresses:
            self.allocations.drop_variable(address, thread)

    def code(self, module: int) -> DeviceCode:
        if module not in self.image.modules:
            images = self.image.wrappers[module].fat_binaries(self.lifeline.memory)
            capability = self._program.settings.device.spec.chip.compute_capability
            code = DeviceCode.of_fatbins(images, self.name, self._program.toolkit.nvcc, capability)
            self.image.modules[module] = code
        return self.image.modules[module]

    def kernel(self, symbol: Symbol, context: ProgramContext) -> LoadedKernel:
        if (symbol, context.gpu) not in self._kernels:
            settings, observer = self._program.settings, self._program.observer
            self._kernels[symbol, context.gpu] = load_kernel(
                self.code(symbol.module), symbol, context, settings, observer.wants_debug_code
            )
        return self._kernels[symbol, context.gpu]

    def variable_address(self, symbol: Symbol, context: ProgramContext) -> int:
        code, module = self.code(symbol.module), context.module(symbol.module)
        return module.variable_address(code.source, code.module, symbol.name)

    def new_handle(self, thing: object) -> int:
        handle = next(self._new_handles)
        self.handles[handle] = thing
        return handle

    def handle_of(self, thing: object) -> int:
        """The same each time."""
        if thing not in self._handles_of:
            self._handles_of[thing] = self.new_handle(thing)
        return self._handles_of[thing]

    def drop(self, thing: object) -> None:
        """Ends what `handle_of` gave."""
        self.handles.pop(self._handles_of.pop(thing, 0), None)

    def behind(self, handle: int, kind: type[T]) -> T:
        if isinstance(thing := self.handles.get(handle), kind):
            return thing
        noun = re.sub(r"\B([A-Z])", r" \1", kind.__name__).lower()
        reason = f"is given no {noun}: it was never created, or is destroyed"
        raise Failure(Status.INVALID_HANDLE, reason, FindingKind.BAD_HANDLE)


def _name(pid: int) -> str:
    try:
        return shown_name(Path(f"/proc/{pid}/exe").readlink())
    except OSError:
        raise ConnectionResetError from None
