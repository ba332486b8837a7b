"""Sharing a kernel's loop among threads.

Numba optimises and assembles the body of a ``prange`` loop four times, with all that it calls. So there is one such
loop, here. Kernels are compiled as sequential functions, and each thread calls the kernel again for its own part.
"""

from typing import Any

from llvmlite import ir
from numba import prange, types
from numba.core import cgutils
from numba.extending import intrinsic

#: A kernel's first argument: this thread's number, the count of threads, and the address of :func:`call_on_threads`.
#: A number equal to the count marks the call that starts the threads. It has no part of its own.
ThreadContext = tuple[int, int, int]

_WORD = ir.IntType(types.intp.bitwidth)
_TWO_WORDS, _THREE_WORDS = (ir.FunctionType(ir.VoidType(), [_WORD] * count) for count in (2, 3))


@intrinsic
def _call(typing: Any, function: Any, arguments: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.call(builder.inttoptr(values[0], _TWO_WORDS.as_pointer()), values[1:])

    return types.void(types.intp, types.intp, types.intp), generate


def call_on_threads(function: int, arguments: int, count: int) -> None:
    """Call the function at an address on each thread, with the address of its arguments and the thread's number."""
    for number in prange(count):
        _call(function, arguments, number)


def _emit_member(context: Any, kernel: Any, packed: Any) -> Any:
    """Emit the function that a thread runs: it unpacks the kernel's arguments and puts its own number first."""
    member = ir.Function(kernel.module, _TWO_WORDS, f"{kernel.name}.member")
    member.linkage = "internal"
    builder = ir.IRBuilder(member.append_basic_block())
    arguments = cgutils.unpack_tuple(builder, builder.load(builder.inttoptr(member.args[0], packed.as_pointer())))
    hidden = kernel.args[: len(kernel.args) - len(arguments)]  # where Numba returns a result or an exception
    builder.call(kernel, [*(builder.alloca(x.type.pointee) for x in hidden), member.args[1], *arguments[1:]])
    builder.ret_void()
    return member


@intrinsic
def get_thread_range(typing: Any, team: Any, size: Any) -> Any:
    """Return this thread's part of ``range(size)``, with unsigned numbers. A kernel calls it once, in its own body.

    Every thread runs the whole kernel, so the kernel writes only inside this loop. It must not raise.
    """
    bounds = types.unsigned_range_state64_type

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (number, count, start), size = cgutils.unpack_tuple(builder, values[0]), values[1]
        arguments = context.call_conv.get_arguments(builder.function)
        for argument in arguments:  # as in a prange loop: loops vectorise without checking whether arrays overlap
            if isinstance(argument.type, ir.PointerType):
                argument.add_attribute("noalias")
        with builder.if_then(builder.icmp_signed("==", number, count)):
            packed = cgutils.make_anonymous_struct(builder, arguments)
            member = _emit_member(context, builder.function, packed.type)
            words = [builder.ptrtoint(x, _WORD) for x in (member, cgutils.alloca_once_value(builder, packed))]
            builder.call(builder.inttoptr(start, _THREE_WORDS.as_pointer()), [*words, count])
        following = builder.add(number, builder.zext(builder.icmp_signed("<", number, count), _WORD))
        ends = [builder.udiv(builder.mul(size, x), count) for x in (number, following)]
        return context.get_function(range, bounds(types.uint64, types.uint64))(builder, ends)

    return bounds(team, types.intp), generate
