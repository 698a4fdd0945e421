"""Gives compiled code a vector of four float64 numbers, on which `+`, `-`, `*` and `max` take one instruction.

numba vectorises long loops by itself, but not the four numbers of one pixel. Its cache does not notice a change to this
file: after one, touch the files that import it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


class _Lanes(types.Type):
    pass


_intrinsic: Any = intrinsic  # its own annotation takes the typing context for an argument of the caller
_LANES, _VECTOR = _Lanes("Lanes"), ir.VectorType(ir.DoubleType(), 4)
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(function: Callable, emit: Callable) -> None:
    type_callable(function)(lambda _: lambda left, right: _LANES if left == right == _LANES else None)
    lower_builtin(function, _LANES, _LANES)(lambda _, builder, signature, pair: emit(builder, *pair))


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(max, lambda builder, left, right: builder.select(builder.fcmp_ordered(">", left, right), left, right))


@_intrinsic
def lanes(_: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, numbers: Any) -> Any:
        vector = _VECTOR(ir.Undefined)
        for lane, number in enumerate(numbers):
            vector = builder.insert_element(vector, number, ir.IntType(32)(lane))
        return vector

    return _LANES(*[types.float64] * 4), emit


@njit(inline="always")
def same(number: float) -> Any:
    return lanes(number, number, number, number)


@_intrinsic
def load(_: Any, rows: Any, index: Any) -> Any:
    """`rows[index]`, of a contiguous float array with four columns."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = builder.load(_address(context, builder, rows, *arguments), align=4)
        return builder.fpext(row, _VECTOR)

    return _LANES(rows, types.intp), emit


@_intrinsic
def store(_: Any, rows: Any, index: Any, vector: Any) -> Any:
    """`rows[index] = vector`, in a contiguous float64 array with four columns."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, rows, *arguments[:2]), align=8)

    return types.void(rows, types.intp, _LANES), emit


def _address(context: Any, builder: Any, kind: Any, rows: Any, index: Any) -> Any:
    row = ir.VectorType(context.get_data_type(kind.dtype), 4)
    return builder.gep(
        builder.bitcast(context.make_array(kind)(context, builder, rows).data, row.as_pointer()), [index]
    )
