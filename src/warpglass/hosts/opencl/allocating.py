"""The device memory behind a buffer or an image, and the host memory in which it is mapped."""

import mmap
import re

from warpglass.driver.allocations import Allocation, AllocationError, Kind
from warpglass.hosts.opencl.call import OpenClCall
from warpglass.hosts.opencl.errors import Code, Refusal, require
from warpglass.hosts.opencl.memories import Flag, Memory, Storage
from warpglass.ir.module import align
from warpglass.results.coverage import Gap

_VARIABLE = r"((?:[\w.\[\]]|->)+)"
_CLASS = r"(?:Buffer|Image(?:\dD\w*)?)"
_MAKER = rf"(?:clCreate(?:Buffer|SubBuffer|Image)\w*|create_image|{_CLASS})"
_MAKING = re.compile(
    rf"(?:{_VARIABLE}\s*=\s*(?:\w+(?:::|\.))?)?\b{_MAKER}\s*\(|\b{_CLASS}\s+{_VARIABLE}\s*[({{]"
)


def name_for(call: OpenClCall, noun: str) -> str:
    """Its variable's, if the line shows it."""
    name = variable_in(call.program.lines.text_of(call.location))
    return name or f"the {noun} from {call.location}"


def variable_in(line: str) -> str:
    """The one that takes the line's buffer or image. Of several, there is no telling which."""
    made = _MAKING.findall(line)
    return "".join(made[0]) if len(made) == 1 else ""


def check_host_pointer(flags: Flag, pointer: int) -> None:
    is_wanted = bool(flags & (Flag.USE_HOST_PTR | Flag.COPY_HOST_PTR))
    reason = "is given a host pointer, and no CL_MEM_COPY_HOST_PTR or CL_MEM_USE_HOST_PTR"
    require(is_wanted or not pointer, reason, Code.INVALID_HOST_PTR)
    require(pointer or not is_wanted, "is given a null host pointer", Code.INVALID_HOST_PTR)


def new_storage(call: OpenClCall, name: str, size: int) -> Storage:
    allocations = call.process.allocations
    if size > (left := (call.device.spec.dram.size_mib << 20) - allocations.device_bytes[0]):
        reason = f"cannot allocate {size:,} bytes: {call.device.name} has {left:,} left"
        raise Refusal(Code.MEM_OBJECT_ALLOCATION_FAILURE, f"{reason} (dram.size_mib)")
    allocation = _allocate(call, name, Kind.DEVICE, size)
    if call.program.observer.is_checked:
        call.process.unfreed[allocation] = call.location
        if allocations.are_crowded:
            call.program.observer.coverage.gaps.add(Gap.CROWDED)
    return Storage(allocation)


def host_address(call: OpenClCall, memory: Memory) -> int:
    """Of its first byte, when that is mapped."""
    storage, arrays = memory.storage, call.opencl.arrays
    if memory.host_pointer:
        return memory.host_pointer
    if not storage.host_copy:
        name, size = f"the mapping of {storage.allocation.name}", storage.allocation.size
        storage.host_copy = _allocate(call, name, Kind.PINNED, align(size, mmap.PAGESIZE))
        if arrays:
            arrays.add_mapped(storage.host_copy, size)
    return storage.host_copy.address + memory.offset


def free(call: OpenClCall, storage: Storage) -> None:
    if storage.host_copy and call.opencl.arrays:
        call.opencl.arrays.remove_mapped(call, storage.host_copy)
    call.process.unfreed.pop(storage.allocation, None)
    for each in filter(None, (storage.allocation, storage.host_copy)):
        call.process.allocations.free(each, str(call.location), call.thread)


def _allocate(call: OpenClCall, name: str, kind: Kind, size: int) -> Allocation:
    allocations = call.process.allocations
    try:
        return allocations.allocate(name, kind, size, allocations.owners[0], call.thread)
    except AllocationError as error:
        reason = f"cannot allocate {size:,} bytes: {error}"
        raise Refusal(Code.MEM_OBJECT_ALLOCATION_FAILURE, reason) from None
