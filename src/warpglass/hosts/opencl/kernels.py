"""A kernel object: a program's function, and the arguments that have been set for it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from warpglass.compiler.local_memory import LocalMemory
from warpglass.compiler.variant import Variant
from warpglass.driver.functions import FunctionAttributes
from warpglass.frontends.opencl.signatures import Signature
from warpglass.hosts.opencl.call import OpenClCall
from warpglass.hosts.opencl.errors import Code
from warpglass.hosts.opencl.memories import Memory
from warpglass.hosts.opencl.objects import Member, Object
from warpglass.hosts.opencl.programs import Executable, Program

Argument = bytes | LocalMemory | Memory


@dataclass(eq=False)
class Kernel(Member):
    noun, invalid = "kernel", Code.INVALID_KERNEL

    program: Program
    executable: Executable
    name: str
    arguments: dict[int, Argument] = field(default_factory=dict)

    @property
    def parents(self) -> Iterable[Object]:
        return (self.program,)

    @property
    def signature(self) -> Signature:
        return self.executable.signatures[self.name]

    def variant(self, call: OpenClCall, is_debug: bool = False) -> Variant:
        """With room for its `__local` arguments so far."""
        arguments = [self.arguments.get(each) for each in range(len(self.signature.declarations))]
        return self.executable.variant(call, self.name, is_debug).sized_for(arguments)

    def attributes(self, call: OpenClCall) -> FunctionAttributes:
        return FunctionAttributes(self.variant(call), call.device)
