"""`cuda.jit`, and the kernels and device functions that it makes."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from operator import index
from sys import maxsize
from types import CodeType
from typing import Any, NamedTuple, NoReturn, Self, TextIO, overload

from .. import _functions
from .._functions import AnySignature, Signatures, decorate, signature_text
from .._interpreter import interpret
from .._native import Configuration, current_gpu, limits, typeof
from .._njit import spell_signature
from .._scheduler import Launch, WorkItem, is_in_kernel
from ..errors import UnsupportedError
from ..types import Signature, Type, void

__all__ = ["CUDADispatcher", "jit"]

# They steer a GPU's allocation of registers and its linker, so no result depends on them.
_TUNING_OPTIONS = ("launch_bounds", "lto", "max_registers")
# They bring in foreign code and conversions, so they can be ignored only when they are empty.
_FOREIGN_OPTIONS = ("extensions", "link")
_FORALL_THREADS = 256


class Version(NamedTuple):
    """A kernel as compiled for one list of argument types. Memory is in bytes."""

    argument_types: tuple[Type, ...]
    shared_mem_per_block: int
    local_mem_per_thread: int
    max_threads_per_block: int
    # A constant array is read where it lies.
    const_mem_size: int = 0
    # A CPU has no budget of registers. With this many, registers never limit a block on a GPU either.
    regs_per_thread: int = 32

    def max_cooperative_grid_blocks(self, blockdim: object, dynsmemsize: int = 0) -> int:
        """How many blocks a launch can surely have if it synchronises its whole grid."""
        device = current_gpu()
        # More may fit a GPU, depending on the registers of the code that the launch gets.
        return min(device.max_cooperating_groups, device.compute_units if device.is_gpu else maxsize)


class CUDADispatcher(_functions.Decorated):
    """What `cuda.jit` makes: a kernel, or a device function."""

    _is_cuda = True
    targetoptions: dict[str, object]

    def __new__(cls, function: object, signatures: Signatures, options: Mapping[str, object]) -> Self:
        for name in _FOREIGN_OPTIONS:
            if options.get(name):
                raise UnsupportedError(f"Treadle does not have the option `{name}` of `cuda.jit`")
        ours = ("device", *_TUNING_OPTIONS, *_FOREIGN_OPTIONS)
        common = {name: value for name, value in options.items() if name not in ours}
        self = super().__new__(cls, function, signatures, common)
        self.targetoptions = {**options, "device": not cls._is_kernel}
        return self

    @property
    def __code__(self) -> CodeType:
        return self.py_func.__code__

    func_code = __code__

    @property
    def extensions(self) -> list[object]:
        return []

    def enable_caching(self) -> None:
        """As `cache=True`, which changes nothing: code for GPUs is always cached."""


class DeviceFunction(CUDADispatcher, _functions.DeviceFunction):
    """A function that CUDA kernels can call. Called from Python, it runs as Python."""


class Kernel(CUDADispatcher):
    """What one thread does. `kernel[blocks, threads, stream, shared_bytes](...)` launches it.

    Other kernels can call it as a device function.
    """

    _is_kernel = True
    # Whether it takes exactly one list of argument types.
    specialized: bool
    specializations: dict[tuple[Type, ...], Self]
    _is_unspellable = False

    def __new__(cls, function: object, signatures: Signatures, options: Mapping[str, object]) -> Self:
        self = super().__new__(cls, function, signatures, options)
        self.specialized = signatures is not None and not isinstance(signatures, list)
        self.specializations = {}
        return self

    def __call__(self, /, *args: object, **kwargs: object) -> object:
        if is_in_kernel():
            return self.py_func(*args, **kwargs)
        raise ValueError(
            f"a launch configuration was not specified: write `{self.__name__}[blocks, threads](...)`"
        )

    def configure(
        self, griddim: object, blockdim: object, stream: object = 0, sharedmem: int = 0
    ) -> Configuration:
        return self[griddim, blockdim, stream, sharedmem]

    def forall(
        self, ntasks: int, tpb: int = 0, stream: object = 0, sharedmem: int = 0
    ) -> Callable[..., None]:
        """A launch of at least `ntasks` threads along x, in blocks of `tpb`."""
        tasks, threads = index(ntasks), index(tpb) or _FORALL_THREADS
        if tasks < 0:
            raise ValueError(f"can't create ForAll with negative task count: {tasks}")
        configuration = self[max(1, -(-tasks // threads)), threads, stream, sharedmem]
        return configuration if tasks else lambda *args: None

    def specialize(self, *args: object) -> Self:
        """A kernel that is compiled for the types of `args`, and converts other arguments to those."""
        if self.specialized:
            raise RuntimeError("Dispatcher already specialized")
        if self._is_interpreted:
            return self
        types = tuple(map(typeof, args))
        if types not in self.specializations:
            kernel = type(self)(self.py_func, None, self.targetoptions)
            kernel._compile_arguments(args)
            kernel.disable_compile()
            kernel.specialized = True
            self.specializations[types] = kernel
        return self.specializations[types]

    def compile(self, sig: AnySignature) -> Version:
        """Compiles for a signature, unless that has been done."""
        types = () if self._is_interpreted else self._compile_signature(signature_text(sig))
        return self.overloads[types]

    def disable_compile(self, val: bool = True) -> None:
        """From now on, converts arguments to the types of a version that exists."""
        if not val:
            raise UnsupportedError("compilation cannot be turned on again; decorate `py_func` anew")
        self._disable_compile()
        self._settings["signatures"] = [*map(spell_signature, self.signatures)]
        self._is_unspellable = any("..." in text for text in self._settings["signatures"])

    def _state(self) -> dict[str, Any]:
        if self._is_unspellable:
            raise TypeError(f"cannot pickle `{self.__name__}`: it is specialised to types with no signature")
        return super()._state() | {"specializations": {}}

    @property
    def overloads(self) -> dict[tuple[Type, ...], Version]:
        threads = limits()["threads_per_block"]
        if self._is_interpreted:
            # Nothing is compiled, yet a program may ask a version how large its grid can be.
            return defaultdict(lambda: Version((), 0, 0, threads))
        versions = zip(self.signatures, self._memory(), strict=False)
        return {types: Version(types, shared, local, threads) for types, (shared, local) in versions}

    @property
    def nopython_signatures(self) -> list[Signature]:
        return [void(*types) for types in self.signatures]

    def inspect_types(self, file: TextIO | None = None) -> None:
        """Prints the argument types of each version that has been compiled."""
        for types in self.signatures:
            print(f"{self.__name__}({', '.join(map(str, types))})", file=file)

    def inspect_asm(self, signature: AnySignature | None = None) -> NoReturn:
        name = self.__name__
        raise UnsupportedError(f"Treadle keeps no listing of the code: `{name}.explain(*args)` describes it")

    inspect_llvm = inspect_sass = inspect_asm

    def get_const_mem_size(self, signature: AnySignature | None = None) -> Any:
        return self._attribute("const_mem_size", signature)

    def get_local_mem_per_thread(self, signature: AnySignature | None = None) -> Any:
        return self._attribute("local_mem_per_thread", signature)

    def get_max_threads_per_block(self, signature: AnySignature | None = None) -> Any:
        return self._attribute("max_threads_per_block", signature)

    def get_regs_per_thread(self, signature: AnySignature | None = None) -> Any:
        return self._attribute("regs_per_thread", signature)

    def get_shared_mem_per_block(self, signature: AnySignature | None = None) -> Any:
        return self._attribute("shared_mem_per_block", signature)

    def _attribute(self, name: str, signature: AnySignature | None) -> Any:
        """Of one version if the signature or the kernel picks one, or else of each by its types."""
        if signature is not None:
            return getattr(self.compile(signature), name)
        values = {types: getattr(version, name) for types, version in self.overloads.items()}
        return next(iter(values.values())) if self.specialized and values else values

    def _interpret(self, configuration: Configuration, args: tuple[object, ...]) -> None:
        launch = Launch(configuration.griddim[::-1], configuration.blockdim[::-1], configuration.sharedmem)
        interpret(launch, self.py_func, lambda thread: args, _describe)


class AlwaysCompiled(Kernel):
    """A kernel that calls what only the compiler's library defines."""

    _is_debuggable = False


def _describe(thread: WorkItem) -> str:
    return f"threadIdx {thread.index[::-1]} of blockIdx {thread.group.index[::-1]}"


@overload
def jit(func_or_sig: Callable[..., object], device: bool = False, **options: object) -> Any: ...
@overload
def jit(
    func_or_sig: Signatures = None, device: bool = False, **options: object
) -> Callable[[Callable[..., object]], Any]: ...
def jit(func_or_sig: Any = None, device: bool = False, **options: object) -> Any:
    """Makes a CUDA kernel, or with `device=True` a function that kernels can call.

    Used bare, it compiles at the first launch with each new list of argument types. Given a signature or a
    list of them, it compiles those at once and converts numbers to fit. It has the options of
    `treadle.kernel`, and accepts those of Numba's that cannot change a result.
    """
    return decorate(DeviceFunction if device else Kernel, func_or_sig, options)
