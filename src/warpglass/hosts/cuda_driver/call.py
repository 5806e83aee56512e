"""What sets a call of the driver API apart: it needs a context, and has its own names."""

import re

from cuda.bindings.driver import CUresult

from warpglass.driver.program_context import ProgramContext
from warpglass.driver.status import Failure, Status
from warpglass.hosts.cuda_runtime.call import Call
from warpglass.hosts.cuda_runtime.contexts import CudaContext
from warpglass.hosts.cuda_runtime.exports import EXPORTS, Export, export
from warpglass.results import FindingKind

DRIVER_NAME = re.compile(r"cu[A-Z]|warpglass[A-Z]")

_NEEDS_NO_INIT = re.compile(r"cu(Init|DriverGetVersion|GetError\w+)|warpglass\w+")
_STATUSES = {
    Status.INVALID_CONFIGURATION: Status.INVALID_VALUE,
    Status.INVALID_PITCH: Status.INVALID_VALUE,
    Status.INVALID_DIRECTION: Status.INVALID_VALUE,
    Status.INVALID_FILTER: Status.INVALID_VALUE,
    Status.INVALID_SYMBOL: Status.NOT_FOUND,
    Status.INVALID_FUNCTION: Status.INVALID_HANDLE,
}
"""For the runtime's errors that the driver lacks. The two number all others alike."""
_SPELLINGS = {
    "cudaMalloc": "cuMemAlloc",
    "cudaMemcpyHostToDevice": "from host to device",
    "cudaMemcpyDeviceToHost": "from device to host",
    "cudaMemcpyDeviceToDevice": "from device to device",
    "cudaMemcpyHostToHost": "from host to host",
    "cudaFuncAttributeMaxDynamicSharedMemorySize": "see cuFuncSetAttribute",
    "cudaEventInterprocess": "CU_EVENT_INTERPROCESS",
}
"""For messages, the driver's words in place of the runtime's."""
_RUNTIME_NAMES: dict[str, str] = {}
"""By the symbol of a twin, the name that its handler knows."""


class DriverCall(Call):
    _ordinal: int | None = None

    @property
    def version(self) -> tuple[int, int]:
        """A symbol tells its own version, as in the runtime of CUDA 12."""
        return 12, 0

    @property
    def current(self) -> CudaContext:
        if not self.state.contexts:
            reason = "needs a current context: see cuCtxCreate and cuCtxSetCurrent"
            raise Failure(Status.INVALID_CONTEXT, reason)
        if not (context := self.state.contexts[-1]).references:
            reason = "is made in a context that was destroyed or released"
            raise Failure(Status.CONTEXT_IS_DESTROYED, reason)
        return context

    @property
    def context(self) -> ProgramContext:
        platform = self.process.platform
        ordinal = self.current.ordinal if self._ordinal is None else self._ordinal
        return platform.contexts[platform.gpu(ordinal)]

    def use_device(self, ordinal: int) -> None:
        """For a call whose arguments name the device, whichever context is current."""
        self.process.platform.gpu(ordinal)
        self._ordinal = ordinal

    def maker_of(self, key: int, gpu: int) -> CudaContext:
        """Of an allocation or a handle. What no context has made counts as the primary one's."""
        process, ordinal = self.process, self.process.platform.ordinal(gpu)
        thing = process.allocations.live.get(key) or process.handles.get(key)
        makers = (each for each in process.contexts if thing and each.made.get(key) is thing)
        return next(makers, process.contexts[ordinal])

    def enter(self, export: Export) -> None:
        self.name = _RUNTIME_NAMES.get(export.name, _plain(export.name))
        self._own_spelling = {self.name: _plain(export.name)}
        if not (self.process.is_initialized or _NEEDS_NO_INIT.fullmatch(export.name)):
            is_query = "Get" in self.name  # libraries ask just to find out
            raise Failure(Status.NOT_INITIALIZED, "" if is_query else "comes before cuInit")

    def report(self, kind: FindingKind, severity: str, headline: str, details: str = "") -> None:
        super().report(kind, severity, self._respelt(headline), self._respelt(details))

    def error_name(self, status: int) -> str:
        return str(CUresult(status).name)

    def status_to_give(self, status: Status) -> Status:
        """The runtime's last error is left alone."""
        return _STATUSES.get(status, status)

    def _respelt(self, text: str) -> str:
        spellings = _SPELLINGS | self._own_spelling
        return re.sub(r"\bcuda[A-Z]\w*", lambda word: spellings.get(word[0], word[0]), text)


def call_type(export: Export) -> type[Call]:
    return DriverCall if DRIVER_NAME.match(export.name) else Call


def twin(symbol: str, runtime_name: str) -> None:
    """Serves a symbol with the handler of a runtime call that starts with the same parameters."""
    found = next(each for each in EXPORTS if each.name == runtime_name)
    export(symbol, found.handler, found.types, found.survives_faults, found.is_routine)
    answering_as(symbol, runtime_name)


def answering_as(symbol: str, runtime_name: str) -> None:
    """For a handler that tells its calls apart by the runtime's names."""
    _RUNTIME_NAMES[symbol] = runtime_name
    _SPELLINGS.setdefault(runtime_name, _plain(symbol))


def _plain(symbol: str) -> str:
    return re.sub(r"_v\d$", "", symbol)
