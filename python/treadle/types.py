"""The types of the kernel language, in Numba's shapes: for signatures, casts and overloads.

`str` of a type is Numba's name for it, and `repr` is its spelling in a signature.
"""

import typing
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ._native import typeof

# What `treadle` itself exports.
__all__ = [
    "b1", "bool_", "boolean", "byte", "c8", "c16", "char", "complex64", "complex128", "double", "f2", "f4",
    "f8", "float16", "float32", "float64", "i1", "i2", "i4", "i8", "int8", "int16", "int32", "int64", "int_",
    "intc", "intp", "long_", "longlong", "none", "short", "size_t", "ssize_t", "u1", "u2", "u4", "u8",
    "uchar", "uint", "uint8", "uint16", "uint32", "uint64", "uintc", "uintp", "ulong", "ulonglong", "ushort",
    "void",
]  # fmt: skip


class Type:
    """Calling a type with types gives a signature, and slicing it gives the type of an array."""

    def __init__(self, name: str, spelling: str | None = None) -> None:
        self.name = name
        self._spelling = spelling or name

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return self._spelling

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.name)

    def __call__(self, *args: "Type") -> "Signature":
        if not all(isinstance(argument, Type) for argument in args):
            raise TypeError(f"the arguments of a signature must be types, not {args}")
        return Signature(self, args)


class Signature:
    """A result and arguments: `float32(float32, int64[:])`."""

    def __init__(self, return_type: Type, args: tuple[Type, ...]) -> None:
        self.return_type = return_type
        self.args = args

    def __repr__(self) -> str:
        return f"{self.return_type!r}({', '.join(map(repr, self.args))})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Signature) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((self.return_type, self.args))


class _Element(Type):
    """What an array can hold."""

    def __getitem__(self, slices: slice | tuple[slice, ...]) -> "Array":
        slices = slices if isinstance(slices, tuple) else (slices,)
        if any(each not in (slice(None), slice(None, None, 1)) for each in slices):
            raise TypeError(f"each dimension of an array's type is `:` or `::1`, not {slices}")
        layout = "C" if not slices or slices[-1].step else "F" if slices[0].step else "A"
        return Array(self, len(slices), layout)


class _Scalar(_Element):
    """Calling one with a number is a cast, in kernels and in Python."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.bitwidth = 8 * np.dtype(name).itemsize

    @typing.overload
    def __call__(self, *args: Type) -> Signature: ...
    @typing.overload
    def __call__(self, number: complex | np.generic, /) -> Any: ...
    def __call__(self, *args: Any) -> Any:
        if len(args) == 1 and not isinstance(args[0], Type):
            return np.dtype(self.name).type(args[0])
        return super().__call__(*args)


class Boolean(_Scalar):
    pass


class Number(_Scalar):
    """An integer, a float or a complex number."""


class Integer(Number):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.signed = not name.startswith("u")
        self.minval = -(1 << self.bitwidth - 1) if self.signed else 0
        self.maxval = self.minval + (1 << self.bitwidth) - 1


class Float(Number):
    pass


class Complex(Number):
    def __init__(self, name: str, underlying_float: Float) -> None:
        super().__init__(name)
        self.underlying_float = underlying_float


class Array(Type):
    """`layout` is "C", "F" or "A" (any strides). Compiled code never relies on alignment."""

    def __init__(
        self, dtype: Type, ndim: int, layout: str, readonly: bool = False, aligned: bool = True
    ) -> None:
        name = f"{'readonly ' if readonly else ''}array({dtype}, {ndim}d, {layout})"
        super().__init__(name, f"Array({dtype!r}, {ndim}, {layout!r}, readonly={bool(readonly)})")
        self.dtype = dtype
        self.ndim = ndim
        self.layout = layout
        self.mutable = not readonly

    def copy(
        self,
        dtype: Type | None = None,
        ndim: int | None = None,
        layout: str | None = None,
        readonly: bool | None = None,
    ) -> "Array":
        """This type, but for what is given."""
        return Array(
            self.dtype if dtype is None else dtype,
            self.ndim if ndim is None else ndim,
            layout or self.layout,
            not self.mutable if readonly is None else readonly,
        )

    @property
    def is_c_contig(self) -> bool:
        return self.layout == "C" or (self.ndim <= 1 and self.layout == "F")

    @property
    def is_f_contig(self) -> bool:
        return self.layout == "F" or (self.ndim <= 1 and self.layout == "C")

    @property
    def is_contig(self) -> bool:
        return self.layout != "A"


ArrayCompatible = Array


class NestedArray(Array):
    """A field of a record that is an array of fixed shape."""

    def __init__(self, dtype: Type, shape: tuple[int, ...]) -> None:
        super().__init__(dtype, len(shape), "C")
        self.name = f"nestedarray({dtype}, {shape})"
        self.shape = shape


class LocalAccessorType(Type):
    """A `LocalAccessor` as an argument. Inside the kernel it is an array."""

    def __init__(self, ndim: int, dtype: Any) -> None:
        self.ndim = ndim
        self.dtype = dtype if isinstance(dtype, Type) else from_dtype(dtype)
        super().__init__(
            f"LocalAccessor({self.dtype}, {ndim}d)", f"LocalAccessorType({ndim}, {self.dtype!r})"
        )


class RecordField(typing.NamedTuple):
    type: Type
    offset: int


class Record(_Element):
    """A structured dtype of `size` bytes. `from_dtype` makes one."""

    def __init__(self, fields: Iterable[tuple[str, RecordField]], size: int) -> None:
        self.fields = dict(fields)
        self.size = size
        name = f"Record({', '.join(f'{key}: {field.type}' for key, field in self.fields.items())})"
        super().__init__(name, f"Record({self._layout()}, {size})")

    def _layout(self) -> list[tuple[str, int, Type, tuple[int, ...]]]:
        return [
            (name, offset, kind.dtype, kind.shape)
            if isinstance(kind, NestedArray)
            else (name, offset, kind, ())
            for name, (kind, offset) in self.fields.items()
        ]

    @property
    def dtype(self) -> np.dtype[Any]:
        names, offsets, elements, shapes = zip(*self._layout(), strict=True)
        formats = [(as_dtype(element), shape) for element, shape in zip(elements, shapes, strict=True)]
        return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": self.size})

    @property
    def members(self) -> list[tuple[str, Type]]:
        return [(name, field.type) for name, field in self.fields.items()]

    def typeof(self, name: str) -> Type:
        return self.fields[name].type

    def offset(self, name: str) -> int:
        return self.fields[name].offset


class BaseTuple(Type):
    """A `Tuple` or a `UniTuple`."""

    def __init__(self, name: str, types: tuple[Type, ...]) -> None:
        super().__init__(name, f"Tuple({types!r})")
        self.types = types
        self.count = len(types)

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Type]:
        return iter(self.types)

    def __getitem__(self, index: int) -> Type:
        return self.types[index]


class UniTuple(BaseTuple):
    """A tuple whose items have one type."""

    def __init__(self, dtype: Type, count: int) -> None:
        super().__init__(f"UniTuple({dtype} x {count})", (dtype,) * count)
        self.dtype = dtype


class Tuple(BaseTuple):
    """A tuple of mixed types. Given items of one type, the constructor makes a `UniTuple`."""

    def __new__(cls, types: Iterable[Type] = ()) -> Any:
        items = tuple(types)
        if len(set(items)) == 1:
            return UniTuple(items[0], len(items))
        self = super().__new__(cls)
        BaseTuple.__init__(self, f"Tuple({', '.join(map(str, items))})", items)
        return self

    def __init__(self, types: Iterable[Type] = ()) -> None:
        """`__new__` has used up `types`."""


class NamedTuple(BaseTuple):
    """An instance of the namedtuple `instance_class`."""

    def __init__(self, types: Iterable[Type], cls: Any) -> None:
        items = tuple(types)
        super().__init__(f"{cls.__name__}({', '.join(map(str, items))})", items)
        self._spelling = self.name
        self.instance_class = cls
        self.fields: tuple[str, ...] = cls._fields


BaseNamedTuple = NamedTuple


class NoneType(Type):
    pass


class Optional(Type):
    """A value of the type `type`, or None."""

    def __init__(self, typ: Type) -> None:
        super().__init__(f"Optional({typ})", f"Optional({typ!r})")
        self.type = typ


optional = Optional


class EnumMember(Type):
    """A member of the enum `instance_class`, whose value has the type `dtype`."""

    def __init__(self, cls: type, dtype: Type) -> None:
        super().__init__(f"Enum<{dtype}>({cls.__name__})")
        self.instance_class = cls
        self.dtype = dtype


class IntEnumMember(EnumMember):
    pass


class List(Type):
    """A list whose items have the type `dtype`."""

    def __init__(self, dtype: Type, reflected: bool = False) -> None:
        super().__init__(f"list({dtype})", f"List({dtype!r})")
        self.dtype = self.item_type = dtype


ListType = List


class Set(Type):
    """A set whose items have the type `dtype`."""

    def __init__(self, dtype: Type, reflected: bool = False) -> None:
        super().__init__(f"set({dtype})", f"Set({dtype!r})")
        self.dtype = dtype


class Omitted(Type):
    """In a signature, the type of a default. An overload sees the default itself."""

    def __init__(self, value: object) -> None:
        super().__init__(f"omitted(default={value!r})")
        self.value = value


class FunctionType(Type):
    """In a signature, any compiled function."""

    def __init__(self, signature: Signature) -> None:
        super().__init__(f"FunctionType[{signature}]")
        self.signature = signature


class UnicodeType(Type):
    pass


class StringLiteral(UnicodeType):
    """Every string in a kernel is a constant."""

    def __init__(self, literal_value: str) -> None:
        super().__init__(f"Literal[str]({literal_value})")
        self.literal_value = literal_value


class _PartOfLaunch(Type):
    def __init__(self, ndim: int) -> None:
        super().__init__(f"{type(self).__name__}({ndim})")
        self.ndim = ndim


class ItemType(_PartOfLaunch):
    """The work-item of a `Range` with `ndim` dimensions."""


class NdItemType(_PartOfLaunch):
    """The work-item of an `NdRange` with `ndim` dimensions."""


class GroupType(_PartOfLaunch):
    """The group of an `NdItem` with `ndim` dimensions."""


class DTypeSpec(Type):
    """A value that stands for the type `dtype`."""

    dtype: Type


class NumberClass(DTypeSpec):
    """The type of `np.float32` and its like."""

    def __init__(self, instance_type: Type) -> None:
        super().__init__(f"class({instance_type})")
        self.dtype = self.instance_type = instance_type


class DType(DTypeSpec):
    """The type of an array's `dtype`."""

    def __init__(self, dtype: Type) -> None:
        super().__init__(f"dtype({dtype})")
        self.dtype = dtype


class Dispatcher(Type):
    """The type of one device function."""

    def __init__(self, dispatcher: object) -> None:
        super().__init__(f"type({dispatcher!r})")
        self.dispatcher = dispatcher


class Opaque(Type):
    """Something that exists only inside compiled code, such as a range."""


def from_dtype(dtype: Any) -> Any:
    """The type of the elements of an array with this dtype."""
    array: Any = typeof(np.empty(0, dtype))
    return array.dtype


def as_dtype(kind: Any) -> np.dtype[Any]:
    """The dtype of one of these types, or of anything that NumPy takes for a dtype."""
    if isinstance(kind, _Scalar):
        return np.dtype(kind.name)
    return kind.dtype if isinstance(kind, Record) else np.dtype(kind)


string = unicode_type = UnicodeType("unicode_type")
void = none = NoneType("none")
b1 = bool_ = boolean = Boolean("bool")
i1 = char = int8 = Integer("int8")
i2 = short = int16 = Integer("int16")
i4 = intc = int32 = Integer("int32")
i8 = int_ = intp = long_ = longlong = ssize_t = int64 = Integer("int64")
u1 = byte = uchar = uint8 = Integer("uint8")
u2 = ushort = uint16 = Integer("uint16")
u4 = uintc = uint32 = Integer("uint32")
u8 = uint = uintp = ulong = ulonglong = size_t = uint64 = Integer("uint64")
f2 = float16 = Float("float16")
f4 = float32 = Float("float32")
f8 = double = float64 = Float("float64")
c8 = complex64 = Complex("complex64", float32)
c16 = complex128 = Complex("complex128", float64)

signed_domain = frozenset({int8, int16, int32, int64})
unsigned_domain = frozenset({uint8, uint16, uint32, uint64})
integer_domain = signed_domain | unsigned_domain
real_domain = frozenset({float32, float64})
complex_domain = frozenset({complex64, complex128})
number_domain = integer_domain | real_domain | complex_domain
