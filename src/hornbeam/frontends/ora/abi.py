"""Ethereum's ABI, on constants: the names of types, hashes, and the encoding of values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from hornbeam.frontends.ora import types as ty
from hornbeam.frontends.ora import values
from hornbeam.frontends.ora.values import Value, scalar
from hornbeam.logic import terms as t

_WORD = ty.WORD_BYTES
SELECTOR_BYTES = 4


class NoEncoding(Exception):
    """The type has no form in the ABI."""


class Malformed(Exception):
    """The bytes are not the encoding of a value of the type."""


def keccak(data: bytes) -> bytes:
    from Crypto.Hash import keccak as keccak_module

    return keccak_module.new(data=data, digest_bits=256).digest()


def signature(name: str, types: Iterable[ty.Type]) -> str:
    return f"{name}({','.join(map(type_name, types))})"


def type_name(type_: ty.Type) -> str:
    match type_:
        case ty.Integer():
            return f"{'int' if type_.width.is_signed else 'uint'}{type_.width.bits}"
        case ty.Bool() | ty.Address() | ty.FixedBytes() | ty.Text():
            return type_.name
        case ty.Enum(representation=ty.Integer() as integer) | ty.Bitfield(representation=integer):
            return type_name(integer)
        case ty.Struct() | ty.Tuple():
            return signature("", type_.parts())
        case ty.Array():
            return f"{type_name(type_.element)}[{type_.length}]"
        case ty.Slice():
            return f"{type_name(type_.element)}[]"
    raise NoEncoding


def static_size(type_: ty.Type) -> int | None:
    """None if it depends on the value."""
    if type_.contains(ty.Text) or type_.contains(ty.Slice):
        return None
    if isinstance(type_, ty.Array):
        return type_.length * (static_size(type_.element) or 0)
    if isinstance(type_, ty.Struct | ty.Tuple):
        return sum(static_size(part) or 0 for part in type_.parts())
    return _WORD


def _word(number: int) -> bytes:
    return (number % (ty.U256.high + 1)).to_bytes(_WORD, "big")


def encode_all(items: Sequence[Value]) -> bytes:
    """As a list of arguments: each static value or an offset, and then the dynamic values."""
    heads, tails = [], b""
    start = sum(_WORD if (size := static_size(item.type)) is None else size for item in items)
    for item in items:
        if static_size(item.type) is None:
            heads.append(_word(start + len(tails)))
            tails += _encode(item)
        else:
            heads.append(_encode(item))
    return b"".join(heads) + tails


def _encode(value: Value) -> bytes:
    match value.type:
        case ty.Text():
            return _word(len(value.data)) + value.data + bytes(-len(value.data) % _WORD)
        case ty.FixedBytes() as fixed:
            return value.number.to_bytes(fixed.size, "big").ljust(_WORD, b"\0")
        case ty.Scalar():
            return _word(value.number)
        case ty.Bitfield():
            return _word(values.packed_bits(value).value)
        case ty.Array():
            return encode_all(list(value.items()))
        case ty.Slice():
            return _word(value.length.value) + encode_all(list(value.items()))
    return encode_all(value.members())


def decode_all(types: Sequence[ty.Type], data: bytes) -> list[Value]:
    """Strictly: the data must be exactly what `encode_all` gives for the values."""
    items = _Decoder(data).sequence(types, 0)
    if encode_all(items) != data:
        raise Malformed
    return items


class _Decoder:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._words_left = len(data) // _WORD
        """Offsets could point at the same words again and again; in a strict encoding each is read once."""

    def _number(self, at: int, is_signed: bool = False) -> int:
        self._words_left -= 1
        if at + _WORD > len(self._data) or self._words_left < 0:
            raise Malformed
        return int.from_bytes(self._data[at : at + _WORD], "big", signed=is_signed)

    def sequence(self, types: Sequence[ty.Type], start: int) -> list[Value]:
        items, at = [], start
        for type_ in types:
            size = static_size(type_)
            items.append(self._value(type_, start + self._number(at) if size is None else at))
            at += _WORD if size is None else size
        return items

    def _value(self, type_: ty.Type, at: int) -> Value:
        match type_:
            case ty.Scalar():
                return self._scalar(type_, at)
            case ty.Bitfield():
                return values.unpacked_bits(type_, t.const(self._number(at)))
            case ty.Struct() | ty.Tuple():
                return values.record(type_, self.sequence(list(type_.parts()), at))
            case ty.Array() if type_.length <= self._words_left:
                return Value(
                    type_, values.array(type_.element, self.sequence([type_.element] * type_.length, at)).leaves
                )
            case ty.Text():
                length = self._number(at)
                return values.text(type_, self._data[at + _WORD : at + _WORD + length])
            case ty.Slice() if (length := self._number(at)) <= self._words_left:
                items = self.sequence([type_.element] * length, at + _WORD)
                return values.as_slice(type_, values.array(type_.element, items))
        raise Malformed

    def _scalar(self, type_: ty.Scalar, at: int) -> Value:
        number = self._number(at, type_.low < 0)
        if isinstance(type_, ty.FixedBytes):
            number >>= 8 * (_WORD - type_.size)
        is_case = not isinstance(type_, ty.Enum) or number in dict(type_.cases).values()
        is_refined = type_.refinement is None or type_.refinement.holds(t.const(number)) is t.TRUE
        if not (type_.low <= number <= type_.high and is_case and is_refined):
            raise Malformed
        return scalar(type_, number)
