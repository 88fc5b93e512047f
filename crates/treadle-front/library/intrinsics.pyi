"""Operations that the compiler gives to library code. Each is one IR operation, or none.

`float` stands for float32 or float64, and `int` for any integer type.
"""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias, TypeVar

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

def unchecked(function: _F) -> _F:
    """Marks a function whose indices are in range, and are not negative unless they are constants."""

def overload(*names: str, target: str = "generic") -> Callable[[_F], _F]:
    """Registers an overload of the functions with these dotted names. The call must be on one line."""

def overload_ufunc(*names: str) -> Callable[[_F], _F]:
    """As `overload`, for a function of numbers that these names also apply to each element of arrays."""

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

def is_fortran_order(array: Any) -> bool: ...
def may_alias(target: Any, other: Any) -> bool:
    """False if the back end knows that writing one array leaves the other alone."""

def strided(array: Any, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
    """The view that starts where this array does."""

def allocate(shape: tuple[int, ...], dtype: object, is_zeroed: bool) -> Any:
    """A new array in C order, of a shape that has been checked. A kernel is refused."""

def private(shape: int | tuple[int, ...], dtype: object) -> Any:
    """An array of a constant shape, on the stack."""

def position(index: int, extent: int, axis: int) -> int:
    """A user's index, wrapped and checked as one in a subscript is."""

def result_of(function: Callable[..., _T], *arguments: object) -> _T:
    """Zeros of the type that the call would give. It is not made."""

def invoke(function: Any, *arguments: object) -> Any:
    """Calls what a user gave as an operator. If that declines, it is the user's error."""

def close(function: Any, names: Any, values: tuple[Any, ...]) -> Any:
    """A user's function, with `values` for the closure variables and defaults that `names` spells."""

Lazy: TypeAlias = Any
"""A parameter that takes an array expression as it is: an `np.ndarray` that can be indexed but not written,
and has `shape`, `ndim`, `size`, `dtype` and `T`."""

def elementwise(function: Callable[..., object], *operands: Any) -> Lazy:
    """The expression that calls `function` on each element of the operands, which are broadcast."""

def is_expression(x: object) -> bool: ...
def leaves(operands: Any) -> tuple[Any, ...]:
    """The arrays in an array, an expression or a tuple of them."""

def holdings(value: Any) -> tuple[tuple[bool, Any], ...]:
    """The arrays in a value, and the lists that have any. Each is paired with whether it is there."""

def captured_by(operand: Any) -> tuple[tuple[bool, Any], ...]:
    """The `holdings` of the globals and closure variables that the ufuncs of an expression read."""

def map_leaves(function: Callable[..., object], operands: Any, *arguments: object) -> Any:
    """`operands` with `function(leaf, *arguments)` in place of each of its leaves."""

def common_shape(operands: Any) -> tuple[int, ...]: ...
def broadcast(operands: Any, shape: tuple[int, ...]) -> Any: ...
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

def has_heap() -> bool:
    """Whether this is under a routine, and not a kernel, so that it can allocate and call natives."""

def is_offloaded() -> bool:
    """Whether this is in a parallel loop that can run on a device, if it needs no heap."""

def is_parallel() -> bool:
    """Whether the user's function that led here has `parallel=True`, and is under a routine."""

def reach(kernel: Any, origin: tuple[int, ...], *arguments: object) -> tuple[tuple[int, int], ...]:
    """In each dimension, the least and the greatest of zero and the offsets that a call would note."""

def note_offsets(offsets: tuple[Any, ...]) -> None: ...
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
def fence_in_group() -> None: ...
def fence_in_system() -> None: ...
def atomic(operation: str, place: Any, *operands: object) -> Any:
    """Updates a 0-dimensional array by the IR's relaxed operation of this name, and gives the old value."""

def independent(*bounds: int) -> range:
    """A `range` for a loop whose iterations touch no memory that another writes. It is never threaded."""

def coarse(count: int) -> range:
    """A `prange` whose iterations are whole blocks of work. They get threads, and never SIMD lanes."""

def native(name: str, result_type: Any, *operands: object) -> Any:
    """Calls the runtime's function. An array is passed as the address of its first element."""

def note_work(flops: int, written: Any, *read: Any) -> None:
    """Tells the counters of work that they do not see: flops in the type of `written`, and whole arrays."""

# Random streams. Asking for one makes the nearest parallel loop, or else the routine, provide it.
def is_twister() -> bool: ...
def need_twister() -> None: ...
def stream_state(dtype: object, count: int) -> Any: ...

# Lists and sets. A position is an int64, and is not checked.
def header(container: Any) -> Any:
    """Five int64s: the length, the capacity, one that is not to be touched, and two for sets."""

def empty_like(container: _T) -> _T: ...
def holds_numbers(container: Any) -> bool:
    """Whether it is a list of numbers."""

def are_alike(container: Any, other: object) -> bool:
    """Whether the two have one type."""

def numbers(items: Any) -> Any:
    """The array that a list of numbers is, until its capacity changes."""

def tags(members: Any) -> Any:
    """An int64 for each place in a set."""

def admit(container: Any, item: Any) -> Any:
    """`item` in the type of the container's items, which widens if it must and still can."""

def blank_item(container: Any) -> Any:
    """Zeros in the type of the items, or a float64 if there never are any."""

def load_item(container: Any, position: int) -> Any: ...
def store_item(container: Any, position: int, item: Any) -> None: ...
def reallocate(container: Any, capacity: int, kept: int) -> None:
    """Moves the first `kept` items to new memory. A set's tags there are zero."""

def move_items(target: Any, to: int, source: Any, start: int, count: int) -> None:
    """Between two lists that are alike, or within one."""
