"""Looking at several bytes of text at once."""

from ..vectors import I1, I8, I64, Memory, Value, call, constant, emitted, math

# Loads are this wide, so a text must go on for as many bytes after its last line.
PADDING = 32


def _in_each_byte(byte: int) -> int:
    return int.from_bytes([byte] * 8, signed=True)


@emitted("int64")
def byte_at(text: Memory, at: Value) -> Value:
    return text[at].to(I64, signed=False)


@emitted("int64")
def count_byte(text: Memory, at: Value, byte: Value) -> Value:
    """How many of the next `PADDING` bytes equal `byte`."""
    return math("ctpop", text.load(at, PADDING).equals(byte.to(I8)).bits())


@emitted("int64", "int64")
def leading_digits(text: Memory, at: Value) -> tuple[Value, Value]:
    """How many of the next eight bytes are digits before any other, and the number they spell.

    It has no branch, because the lengths of numbers cannot be predicted.
    """
    digits = (text + at).view(I64)[0] ^ _in_each_byte(ord("0"))
    # Adding 118 sets the top bit of a byte above 9. A carry can only disturb later bytes.
    others = ((digits + _in_each_byte(118)) | digits) & _in_each_byte(128)
    count = call("cttz.i64", others, others, constant(I1, 0)) >> 3
    # The first digit is the lowest byte, so this shift puts zeros in front. It is made in two
    # halves, because a shift by 64 is undefined.
    half = count * -4 + 32
    number = digits << half << half
    for bits, scale, kept in ((8, 10, 0x00FF00FF00FF00FF), (16, 100, 0x0000FFFF0000FFFF)):
        number = (number * ((scale << bits) + 1) >> bits) & kept  # Joins neighbouring groups.
    return count, number * ((10_000 << 32) + 1) >> 32
