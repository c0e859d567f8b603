"""A small vector vocabulary, for the loops that Numba's own vectoriser will not build.

A function marked `@emitted` runs once, while its caller is compiled, and each operation on a
`Value` writes an LLVM instruction. So a Python `for` over a `range` unrolls, while `loop` and
`when` become a loop and a branch. LLVM splits wide vectors to fit the processor's registers.
"""

import contextlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

I1, I8, I16, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64))
F16, F32, F64 = ir.HalfType(), ir.FloatType(), ir.DoubleType()

# Numba compiles under one global lock, so one builder is in use at a time.
_builder: Any = None


def _operator(on_floats: str, on_integers: str) -> Callable[["Value", Any], "Value"]:
    def apply(left: "Value", right: Any) -> "Value":
        left, right = _matched(left, right)
        instruction = getattr(_builder, on_floats if left.is_float else on_integers)
        return Value(instruction(left.ir, right.ir))

    return apply


def _comparison(symbol: str) -> Callable[["Value", Any], "Value"]:
    def compare(left: "Value", right: Any) -> "Value":
        left, right = _matched(left, right)
        instruction = _builder.fcmp_ordered if left.is_float else _builder.icmp_signed
        return Value(instruction(symbol, left.ir, right.ir))

    return compare


class Value:
    """A scalar or a vector. Scalars and Python numbers spread over the other operand's lanes."""

    def __init__(self, value: Any) -> None:
        self.ir = value
        is_vector = isinstance(value.type, ir.VectorType)
        self.lanes: int = value.type.count if is_vector else 0
        self.kind = value.type.element if is_vector else value.type
        self.is_float = self.kind in (F16, F32, F64)

    __add__, __sub__ = _operator("fadd", "add"), _operator("fsub", "sub")
    __mul__, __truediv__ = _operator("fmul", "mul"), _operator("fdiv", "sdiv")
    __and__, __or__, __xor__ = _operator("", "and_"), _operator("", "or_"), _operator("", "xor")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "lshr")
    __lt__, __le__, __gt__, equals = map(_comparison, ("<", "<=", ">", "=="))

    def __invert__(self) -> "Value":
        return self ^ -1

    def __getitem__(self, lane: int) -> "Value":
        return Value(_builder.extract_element(self.ir, I32(lane)))

    def to(self, kind: Any, signed: bool = True) -> "Value":
        """Convert each lane to another number type."""
        if kind == self.kind:
            return self
        if kind in (F32, F64):
            from_integer = "sitofp" if signed else "uitofp"
            name = ("fptrunc" if self.kind == F64 else "fpext") if self.is_float else from_integer
        elif self.is_float:
            name = "fptosi"
        else:
            name = "trunc" if kind.width < self.kind.width else "sext" if signed else "zext"
        return Value(getattr(_builder, name)(self.ir, _shaped(kind, self.lanes)))

    def view(self, kind: Any) -> "Value":
        """The same bits as another number type."""
        lanes = self.lanes * _bits(self.kind) // _bits(kind)
        return Value(_builder.bitcast(self.ir, _shaped(kind, lanes)))

    def bits(self) -> "Value":
        """A comparison's lanes as the low bits of an integer."""
        return Value(_builder.bitcast(self.ir, ir.IntType(self.lanes))).to(I64, signed=False)

    def spread(self, lanes: int) -> "Value":
        if self.lanes == lanes:
            return self
        single = _builder.insert_element(_shaped(self.kind, 1)(None), self.ir, I32(0))
        return Value(single).pick([0] * lanes)

    def pick(self, lanes: Sequence[int], other: "Value | None" = None) -> "Value":
        """The given lanes; those of `other` are numbered after this vector's."""
        order = _shaped(I32, len(lanes))(list(lanes))
        return Value(_builder.shuffle_vector(self.ir, (other or self).ir, order))

    def look_up(self, lanes: "Value") -> "Value":
        """As `pick`, by numbers that are known only as the code runs."""
        picked = (_builder.extract_element(self.ir, lanes[lane].ir) for lane in range(lanes.lanes))
        return pack([Value(each) for each in picked])

    def split(self, lanes: int) -> list["Value"]:
        return [self.pick(range(first, first + lanes)) for first in range(0, self.lanes, lanes)]

    def reduce(self, combine: Callable[["Value", "Value"], "Value"]) -> "Value":
        """Fold the lanes to a scalar, halving the vector each time."""
        value = self
        while value.lanes > 1:
            value = combine(*value.split(value.lanes // 2))
        return value[0] if value.lanes else value


def _bits(kind: Any) -> int:
    return {F16: 16, F32: 32, F64: 64}.get(kind) or int(kind.width)


def _shaped(kind: Any, lanes: int) -> Any:
    return ir.VectorType(kind, lanes) if lanes else kind


def constant(kind: Any, number: Any, lanes: int = 0) -> Value:
    """A number in every lane, or a list with one for each."""
    if isinstance(number, list):
        return Value(_shaped(kind, len(number))([kind(each) for each in number]))
    return Value(kind(float(number) if kind in (F32, F64) else int(number))).spread(lanes)


def _matched(*operands: Any) -> list[Value]:
    values = [operand for operand in operands if isinstance(operand, Value)]
    kind, lanes = values[0].kind, max(value.lanes for value in values)
    return [(o if isinstance(o, Value) else constant(kind, o)).spread(lanes) for o in operands]


def _index(number: Value | int) -> Value:
    return number.to(I64, signed=False) if isinstance(number, Value) else constant(I64, number)


def pack(scalars: Sequence[Value]) -> Value:
    vector = _shaped(scalars[0].kind, len(scalars))(None)
    for lane, scalar in enumerate(scalars):
        vector = _builder.insert_element(vector, scalar.ir, I32(lane))
    return Value(vector)


def join(parts: Sequence[Value]) -> Value:
    if len(parts) == 1:
        return parts[0]
    left, right = join(parts[: len(parts) // 2]), join(parts[len(parts) // 2 :])
    return left.pick(range(2 * left.lanes), right)


def transposed(rows: Sequence[Value]) -> list[Value]:
    """The columns of a square of vectors, by interleaving pairs of them again and again."""
    size, half = len(rows), len(rows) // 2
    low = [lane // 2 + size * (lane % 2) for lane in range(size)]
    orders = low, [lane + half for lane in low]
    for _ in range(size.bit_length() - 1):
        rows = [rows[at].pick(order, rows[at + half]) for at in range(half) for order in orders]
    return list(rows)


def call(name: str, like: Value, *arguments: Value) -> Value:
    """Call an LLVM intrinsic whose result has the type of `like`."""
    signature = ir.FunctionType(like.ir.type, [argument.ir.type for argument in arguments])
    function = cgutils.get_or_insert_function(_builder.module, signature, f"llvm.{name}")
    return Value(_builder.call(function, [argument.ir for argument in arguments]))


def math(name: str, *operands: Any) -> Value:
    """An LLVM intrinsic that works lane by lane, such as `sqrt`, `fabs` or `ctpop`."""
    first, *rest = _matched(*operands)
    suffix = (f"v{first.lanes}" if first.lanes else "") + first.kind.intrinsic_name
    return call(f"{name}.{suffix}", first, first, *rest)


def multiply_add(left: Any, right: Any, addend: Any) -> Value:
    return math("fmuladd", left, right, addend)


def select(condition: Value, chosen: Any, otherwise: Any) -> Value:
    chosen, otherwise = (value.spread(condition.lanes) for value in _matched(chosen, otherwise))
    return Value(_builder.select(condition.ir, chosen.ir, otherwise.ir))


def minimum(left: Value, right: Any) -> Value:
    """The lesser operand, or `right` if either is NaN."""
    return select(left < right, left, right)


def maximum(left: Value, right: Any) -> Value:
    """The greater operand, or `right` if either is NaN."""
    return select(left > right, left, right)


class Memory:
    """The elements of a C-ordered array. Indexing by fewer axes than it has gives a part of it."""

    def __init__(self, address: Any, kind: Any, shape: Sequence[Value] = ()) -> None:
        self.address, self.kind, self.shape = address, kind, shape

    @classmethod
    def at(cls, address: Value, kind: Any) -> "Memory":
        return cls(_builder.inttoptr(address.ir, kind.as_pointer()), kind)

    def __add__(self, elements: Value | int) -> "Memory":
        return Memory(_builder.gep(self.address, [_index(elements).ir]), self.kind)

    def __getitem__(self, index: Value | int) -> Any:
        if len(self.shape) <= 1:
            return self.load(index)
        offset = _index(index)
        for length in self.shape[1:]:
            offset = offset * length
        return Memory((self + offset).address, self.kind, self.shape[1:])

    def __setitem__(self, index: Value | int, value: Value) -> None:
        _builder.store(value.ir, self._pointer(index, value.lanes), align=1)

    def _pointer(self, index: Value | int, lanes: int) -> Any:
        return _builder.bitcast((self + index).address, _shaped(self.kind, lanes).as_pointer())

    def load(self, index: Value | int, lanes: int = 0) -> Value:
        return Value(_builder.load(self._pointer(index, lanes), align=1))

    def load_where(self, index: Value | int, mask: Value) -> Value:
        """Zeros in the other lanes, whose memory is not touched."""
        zeros = constant(self.kind, 0, mask.lanes)
        name = f"masked.load.v{mask.lanes}{self.kind.intrinsic_name}.p0"
        return call(
            name, zeros, Value(self._pointer(index, mask.lanes)), constant(I32, 1), mask, zeros
        )

    def shared(self, index: Value | int) -> Value:
        """An element that another thread writes, which is read afresh each time."""
        return Value(_builder.load_atomic(self._pointer(index, 0), "monotonic", 8))

    def gather(self, indices: Sequence[Value]) -> Value:
        return pack([self.load(index) for index in indices])

    def view(self, kind: Any) -> "Memory":
        return Memory(_builder.bitcast(self.address, kind.as_pointer()), kind)

    def prefetch(self) -> None:
        address = self.view(I8).address
        signature = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
        function = cgutils.get_or_insert_function(_builder.module, signature, "llvm.prefetch.p0")
        _builder.call(function, [address, I32(0), I32(3), I32(1)])


def table(name: str, content: bytes) -> Memory:
    """Constant bytes in the compiled code."""
    values = ir.ArrayType(I8, len(content))(bytearray(content))
    found = _builder.module.globals.get(name)
    return Memory(found or cgutils.global_constant(_builder.module, name, values), I8).view(I8)


class Variable:
    """A value that a loop or a branch changes."""

    def __init__(self, initial: Value) -> None:
        self._cell = cgutils.alloca_once(_builder, initial.ir.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(_builder.load(self._cell))

    @value.setter
    def value(self, value: Value) -> None:
        _builder.store(value.ir, self._cell)


def loop(start: Value | int, stop: Value | int, step: int = 1) -> Iterator[Value]:
    """A loop that is compiled as written: unrolling these only lengthens compilation."""
    with cgutils.for_range_slice(_builder, _index(start).ir, _index(stop).ir, I64(step)) as (i, _):
        yield Value(i)
        last_block = _builder.block
    module = _builder.module
    hints = [
        module.add_metadata(["llvm.loop.unroll.disable"]),
        module.add_metadata(["llvm.loop.vectorize.width", I32(1)]),
        module.add_metadata(["llvm.loop.interleave.count", I32(1)]),
    ]
    # LLVM knows a loop's metadata by its first operand, which is the node itself.
    node = ir.values.MDValue(module, hints, name=str(len(module.metadata)))
    node.operands = (node, *hints)
    last_block.terminator.set_metadata("llvm.loop", node)


@contextlib.contextmanager
def when(condition: Value) -> Iterator[None]:
    with _builder.if_then(condition.ir):
        yield


def cases(selector: Value, count: int) -> Iterator[int]:
    """Yield each number below `count`; what is emitted for it runs when `selector` equals it."""
    end = _builder.append_basic_block("cases.end")
    switch = _builder.switch(selector.ir, end)
    for number in range(count):
        block = _builder.append_basic_block("case")
        switch.add_case(selector.kind(number), block)
        _builder.position_at_end(block)
        yield number
        _builder.branch(end)
    _builder.position_at_end(end)


SWEEP_LANES = 8


class Fetch(NamedTuple):
    """Memory to ask for a little at a time. A processor drops requests that come in a burst."""

    address: int
    step: int  # bytes for each vector of a sweep


def sweep(width: Value, fetch: Any = None) -> Iterator[tuple[Value, int]]:
    """Visit `width` columns as (first column, lanes): whole vectors, then single values.

    A `Fetch` is asked for on the way.
    """
    whole = width & -SWEEP_LANES
    for column in loop(0, whole, SWEEP_LANES):
        if fetch is not None:
            Memory.at(fetch.address + (column >> 3) * fetch.step, I8).prefetch()
        yield column, SWEEP_LANES
    for column in loop(whole, width):
        yield column, 0


class Fold:
    """A float64 sum or maximum over a `sweep`, taken in the same order on every processor."""

    def __init__(self, combine: Callable[[Value, Value], Value] = Value.__add__) -> None:
        self._combine = combine
        self._parts = {lanes: Variable(constant(F64, 0, lanes)) for lanes in (SWEEP_LANES, 0)}

    def add(self, value: Value) -> None:
        part = self._parts[value.lanes]
        part.value = self._combine(value, part.value)

    def result(self) -> Value:
        vector = self._parts[SWEEP_LANES].value
        for distance in (1, 2, 4):  # Neighbours first, as NumPy adds them.
            swapped = vector.pick([lane ^ distance for lane in range(SWEEP_LANES)])
            vector = self._combine(vector, swapped)
        return self._combine(vector[0], self._parts[0].value)


def _wrap(context: Any, numba_type: Any, value: Any) -> Any:
    if numba_type == types.none:
        return None
    if isinstance(numba_type, types.Array):
        array = context.make_array(numba_type)(context, _builder, value)
        shape = [Value(length) for length in cgutils.unpack_tuple(_builder, array.shape)]
        return Memory(array.data, context.get_data_type(numba_type.dtype), shape)
    if isinstance(numba_type, types.BaseNamedTuple):
        members = zip(numba_type, cgutils.unpack_tuple(_builder, value), strict=True)
        wrapped = [_wrap(context, *member) for member in members]
        return SimpleNamespace(**dict(zip(numba_type.fields, wrapped, strict=True)))
    if isinstance(numba_type, types.Integer):
        return Value(value).to(I64, numba_type.signed)
    return Value(value)


def emitted(*results: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Let kernels call a function written in this vocabulary. Name the dtype of each result."""
    result_types = [getattr(types, name) for name in results]
    returned = types.Tuple(result_types) if len(results) > 1 else (*result_types, types.void)[0]

    def decorate(function: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            global _builder
            _builder = builder
            pairs = zip(signature.args, arguments, strict=True)
            result = function(*(_wrap(context, *pair) for pair in pairs))
            if len(results) > 1:
                return context.make_tuple(builder, returned, [value.ir for value in result])
            return result.ir if results else context.get_dummy_value()

        def typer(_: Any, *argument_types: Any) -> Any:
            return returned(*map(types.unliteral, argument_types)), generate

        own = inspect.signature(function).parameters.values()
        first = inspect.Parameter("_", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        typer.__signature__ = inspect.Signature([first, *own])  # type: ignore[attr-defined]
        typer.__name__, typer.__doc__ = function.__name__, function.__doc__
        return intrinsic(typer)

    return decorate


@emitted()
def prefetch(array: Memory, element: Value) -> None:
    (array + element).prefetch()
