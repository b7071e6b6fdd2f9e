"""Thirty-two 16-bit counters as one value in a kernel.

Numba's own vectoriser sends a running histogram through memory at every step. As an LLVM
vector it stays in registers, and LLVM maps it to whatever SIMD the machine has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 32
_SHORTS = ir.VectorType(ir.IntType(16), LANES)
_WORD = ir.IntType(32)


class _Counters(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Counters")


@register_model(_Counters)
class _CountersModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _SHORTS)


_COUNTERS = _Counters()


@intrinsic
def no_counts(_typing: Any) -> Any:
    return _COUNTERS(), lambda *_: ir.Constant(_SHORTS, None)


@intrinsic
def slide(_typing: Any, counts: Any, table: Any, entering: Any, leaving: Any) -> Any:
    """`counts` plus the LANES values of a flat int16 table at `entering`, less those at `leaving`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[1])(context, builder, arguments[1]).data
        added, removed = (
            builder.load(builder.bitcast(builder.gep(data, [at]), _SHORTS.as_pointer()), align=2)
            for at in arguments[2:]
        )
        return builder.add(arguments[0], builder.sub(added, removed))

    return _COUNTERS(counts, table, types.intp, types.intp), generate


@intrinsic
def sum_of_squares(_typing: Any, counts: Any) -> Any:
    """Exact while the counters add up to less than 2**15."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        wide = builder.sext(arguments[0], ir.VectorType(_WORD, LANES))
        squares = builder.mul(wide, wide)
        reduce = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(_WORD, [squares.type]),
            f"llvm.vector.reduce.add.v{LANES}i32",
        )
        return builder.call(reduce, [squares])

    return types.int32(counts), generate
