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

class Item: ...

def item_ids(item: Item) -> tuple[int, ...]: ...
def item_sizes(item: Item) -> tuple[int, ...]: ...
