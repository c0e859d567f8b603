"""Turning the lanes of a comparison into lists of positions."""

from collections.abc import Iterator

from . import processor
from .vectors import I1, I32, Memory, Value, Variable, call, constant, emitted, math, table

_SET_BITS = b"".join(
    bytes(bit for bit in range(8) if byte >> bit & 1).ljust(8, b"\0") for byte in range(256)
)


@emitted("int64")
def lowest_bit(bits: Value) -> Value:
    return call("cttz.i64", bits, bits, constant(I1, 0))


@emitted("int64")
def count_bits(bits: Value) -> Value:
    return math("ctpop", bits)


def lanes_below(count: Value, lanes: int) -> Value:
    return constant(I32, list(range(lanes))) < count.to(I32)


def _by_eights(chosen: Value, count: Variable) -> Iterator[tuple[int, Value]]:
    """Yield the first of each 8 lanes, and the places of those of them that are chosen."""
    for part, lanes in enumerate(chosen.split(8)):
        byte = lanes.bits()
        yield 8 * part, table("fleetmeans_set_bits", _SET_BITS).load(byte * 8, 8).to(I32)
        count.value += math("ctpop", byte)


def append_lanes(chosen: Value, first: Value, positions: Memory, count: Variable) -> None:
    """Append `first + lane` for each of 16 chosen lanes. Writes up to 16 entries past the end."""
    if processor.CURRENT.lanes == 16:
        append_values(chosen, constant(I32, list(range(16))) + first.to(I32), positions, count)
        return
    for lane, places in _by_eights(chosen, count):
        positions[count.value] = places + (first + lane).to(I32)


def append_values(chosen: Value, values: Value, listed: Memory, count: Variable) -> None:
    """Append the chosen lanes. Writes up to a whole vector past the end."""
    if processor.CURRENT.lanes == 8 and values.kind == I32:
        for lane, places in _by_eights(chosen, count):
            part = values.split(8)[lane // 8]
            listed[count.value] = call("x86.avx2.permd", part, part, places)
        return
    name = f"experimental.vector.compress.v{values.lanes}{values.kind.intrinsic_name}"
    listed[count.value] = call(name, values, values, chosen, values)
    count.value += math("ctpop", chosen.bits())
