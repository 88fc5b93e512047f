"""Operations that the compiler gives to library code. Each is one IR operation, or none.

`float` stands for float32 or float64, and `int` for any integer type.
"""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

_T = TypeVar("_T")
_F = TypeVar("_F", bound=Callable[..., object])

def float32(x: float) -> float: ...
def float64(x: float) -> float: ...
def int32(x: float) -> int: ...
def int64(x: float) -> int: ...
def uint32(x: float) -> int: ...
def uint64(x: float) -> int: ...
def like(model: _T, x: float) -> _T:
    """`x` converted to the type of `model`."""

def is_float32(x: object) -> bool:
    """Known at compile time, so only the live branch is compiled."""

def to_bits(x: float) -> int:
    """The bits of a float32 as an int32, or of a float64 as an int64."""

def from_bits(bits: int) -> float:
    """The float32 with these 32 bits, or the float64 with these 64."""

def fma(x: float, y: float, z: float) -> float: ...
def sqrt(x: float) -> float: ...
def fabs(x: float) -> float: ...
def floor(x: float) -> float: ...
def ceil(x: float) -> float: ...
def trunc(x: float) -> float: ...
def rint(x: float) -> float: ...
def copysign(x: float, sign: float) -> float: ...
def leading_zeros(x: int) -> int: ...
def trailing_zeros(x: int) -> int: ...
def count_ones(x: int) -> int: ...
def select(condition: bool, if_true: _T, if_false: _T) -> _T:
    """A choice with no branch."""

def horner(x: float, coefficients: Sequence[float]) -> float:
    """`c[0] + x * (c[1] + x * ...)` in the type of `x`, by `fma`."""

def rare(function: Callable[..., _T]) -> Callable[..., _T]:
    """Marks a function that is really called, by one work-item at a time, and never inlined."""

def overload(*names: str, target: str = "generic") -> Callable[[_F], _F]:
    """Registers an overload of the functions with these dotted names. The call must be on one line."""

def overload_method(*names: str, target: str = "generic") -> Callable[[_F], _F]: ...
def overload_attribute(*names: str, target: str = "generic") -> Callable[[_F], _F]: ...
def overload_value(*names: str) -> Callable[[_F], _F]:
    """Makes these dotted names stand for the result of a function with no parameters."""

def require(condition: bool) -> None:
    """Declines, so that the next overload is tried, unless this compile-time condition holds.

    An overload also declines if its arguments do not fit its parameters, or if something that it calls does.
    """

def refuse(message: str) -> NoReturn:
    """Reports a `TypingError` at the user's line. A field that is not a constant shows its type."""

def is_constant(x: object) -> bool: ...
def promote(x: Any, y: Any) -> tuple[Any, Any]:
    """Two numbers in the type that NumPy would compute with."""

def unify(*values: Any) -> tuple[Any, ...]:
    """The values in the type of a variable that could hold each of them."""

def address(array: Any) -> int:
    """Where the array's first element is."""

def reinterpret(x: Any, dtype: object) -> Any:
    """The bytes of an array or a number, as another type."""

def is_writable(array: Any) -> bool: ...
def is_c_order(array: Any) -> bool:
    """Whether the array's type says that it is contiguous, in C order."""

def read_only(array: Any) -> Any: ...
def with_shape(array: Any, shape: tuple[int, ...]) -> Any:
    """The array in C order that starts where this one does."""

def pack(name: str, *fields: object) -> Any:
    """An instance of the class with this name."""

def unpack(name: str, instance: object) -> tuple[Any, ...]:
    """The fields that were packed. Declines anything of another class."""

class Item: ...
class NdItem: ...
class Group: ...

def is_cuda() -> bool:
    """Whether the kernel is one of `cuda.jit`, on whatever device."""

# One number for each dimension of the launch.
def global_ids() -> tuple[int, ...]: ...
def global_sizes() -> tuple[int, ...]: ...
def local_ids() -> tuple[int, ...]: ...
def local_sizes() -> tuple[int, ...]: ...
def group_ids() -> tuple[int, ...]: ...
def group_counts() -> tuple[int, ...]: ...
def work_group() -> Group: ...
def wait_for_warp(mask: int) -> None: ...
def wait_for_group() -> None: ...
def wait_for_grid() -> None: ...
def warp_vote(predicate: object, mask: int = ...) -> int:
    """A bit for each work-item of the warp that arrives with a true predicate."""

def group_vote(predicate: object) -> int:
    """How many work-items of the group arrive with a true predicate."""

def shuffle(value: _T, place: int, mask: int) -> _T:
    """The value of the work-item at this place in the warp."""

def fence() -> None: ...
def atomic(operation: str, place: Any, *operands: object) -> Any:
    """Updates a 0-dimensional array by the IR's relaxed operation of this name, and gives the old value."""
