"""Treadle's exceptions and warnings, with the names that Numba and numba-dpex give them."""


class TreadleError(Exception):
    """The base of the errors below. An error in a running kernel has its usual Python class."""


class TypingError(TreadleError, TypeError):
    """A function cannot be compiled for its arguments. An overload raises it to decline with a reason."""


class KernelHasReturnValueError(TypingError):
    """A kernel returns something other than None."""


class UnsupportedError(TreadleError):
    """Valid Python, or an option, that Treadle cannot compile."""


class UnmatchedNumberOfRangeDimsError(TreadleError, ValueError):
    """The global and local sizes of an `NdRange` have different numbers of dimensions."""


class UnsupportedGroupWorkItemSizeError(TreadleError, ValueError):
    """A local size of an `NdRange` does not divide its global size."""


class ExecutionQueueInferenceError(TreadleError):
    """The arguments of one call are on different devices."""


class DeviceError(TreadleError):
    """A device or its driver failed."""


class CudaSupportError(DeviceError, ImportError):
    """The device that a CUDA program asked for is not there."""


class SanitizerError(TreadleError, RuntimeError):
    """The `sanitize` layer has found a data race, or a read of uninitialised local memory."""


class InternalError(TreadleError):
    """A fault in Treadle itself."""


class NumbaValueError(TypingError):
    """An overload declines because of a value."""


class NumbaTypeError(TypingError):
    """An overload declines because of a type."""


class NumbaNotImplementedError(TypingError):
    """An overload declines a case that it does not cover."""


class RequireLiteralValue(TypingError):
    """An overload declines because it needs a constant."""


class NumbaWarning(Warning):
    """The base of the warnings that ported programs filter."""


class NumbaPerformanceWarning(NumbaWarning):
    """Something will run slowly."""


class NumbaDeprecationWarning(NumbaWarning, DeprecationWarning):
    """Something will be removed."""


class NumbaPendingDeprecationWarning(NumbaWarning, PendingDeprecationWarning):
    """Something will be deprecated."""


class NumbaExperimentalFeatureWarning(NumbaWarning):
    """Something may change."""


class NumbaTypeSafetyWarning(NumbaWarning):
    """A conversion may lose information."""


CudaAPIError = CudaDriverError = DeviceError
NumbaError = TreadleError
LoweringError = InternalError
