//! The part of OpenCL's interface that is used, in its own names. A test checks it against the headers.
#![expect(non_camel_case_types, non_snake_case, reason = "the names are OpenCL's")]

use libloading::Library;

use crate::Native;

macro_rules! interface {
    (
        types { $($($alias:ident),* = $rust:ty;)* }
        constants { $($constant_type:ty { $($constant:ident = $value:expr,)* })* }
        errors { $($error:ident = $code:expr,)* }
        functions { $(fn $function:ident($($parameter:ty),*) $(-> $result:ty)?;)* }
    ) => {
        $($(pub(super) type $alias = $rust;)*)*
        $($(pub(super) const $constant: $constant_type = $value;)*)*
        $(pub(super) const $error: cl_int = $code;)*

        pub(super) fn error_name(code: cl_int) -> Option<&'static str> {
            match code {
                $($error => Some(stringify!($error)),)*
                _ => None,
            }
        }

        /// A function that an old loader lacks fails only the calls that need it.
        pub(super) struct Api {
            $(pub(super) $function: Option<unsafe extern "C" fn($($parameter),*) $(-> $result)?>,)*
        }

        impl Api {
            /// # Safety
            /// The library is an OpenCL loader.
            pub(super) unsafe fn of(library: &'static Library) -> Self {
                // SAFETY: each symbol has the type of its field, and the library is never unloaded.
                unsafe {
                    Self { $($function: library.get(stringify!($function)).ok().map(|symbol| *symbol),)* }
                }
            }
        }

        /// C that compiles only if the headers agree with all of the above.
        #[cfg(test)]
        fn claims() -> Vec<String> {
            let claim = |condition: String| format!("_Static_assert({condition}, \"{condition}\");");
            let c = |rust: &str| -> String {
                let words = if rust.is_empty() { "void" } else { rust }.split_whitespace().rev();
                words.map(|word| word.replace("*mut", " *").replace("*const", " const *")).collect()
            };
            vec![
                $($(claim(format!("sizeof({}) == {}", c(stringify!($alias)), size_of::<$rust>())),)*)*
                $($(claim(format!("{} == {}", stringify!($constant), $constant)),)*)*
                $(claim(format!("{} == {}", stringify!($error), $error)),)*
                $(claim(format!(
                    "__builtin_types_compatible_p(__typeof__({}), {} ({}))",
                    stringify!($function),
                    c(stringify!($($result)?)),
                    [$(c(stringify!($parameter))),*].join(", "),
                )),)*
            ]
        }
    };
}

interface! {
    types {
        void = std::ffi::c_void;
        char = std::ffi::c_char;
        size_t = usize;
        cl_uchar = u8;
        cl_int = i32;
        cl_uint = u32;
        cl_bitfield, cl_context_properties = u64;
        cl_platform_id, cl_device_id, cl_context, cl_command_queue = Native;
        cl_mem, cl_event, cl_program, cl_kernel = Native;
        ContextCallback, BuildCallback = Option<extern "C" fn()>;
    }
    constants {
        cl_uint {
            CL_FALSE = 0,
            CL_DEVICE_TYPE = 0x1000,
            CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
            CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
            CL_DEVICE_MAX_WORK_ITEM_SIZES = 0x1005,
            CL_DEVICE_ADDRESS_BITS = 0x100D,
            CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
            CL_DEVICE_MAX_PARAMETER_SIZE = 0x1017,
            CL_DEVICE_SINGLE_FP_CONFIG = 0x101B,
            CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
            CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
            CL_DEVICE_ENDIAN_LITTLE = 0x1026,
            CL_DEVICE_AVAILABLE = 0x1027,
            CL_DEVICE_COMPILER_AVAILABLE = 0x1028,
            CL_DEVICE_NAME = 0x102B,
            CL_DEVICE_VENDOR = 0x102C,
            CL_DRIVER_VERSION = 0x102D,
            CL_DEVICE_PROFILE = 0x102E,
            CL_DEVICE_VERSION = 0x102F,
            CL_DEVICE_EXTENSIONS = 0x1030,
            CL_DEVICE_OPENCL_C_VERSION = 0x103D,
            CL_DEVICE_SVM_CAPABILITIES = 0x1053,
            CL_MEM_CONTEXT = 0x1106,
            CL_PROGRAM_BINARY_SIZES = 0x1165,
            CL_PROGRAM_BINARIES = 0x1166,
            CL_PROGRAM_BUILD_LOG = 0x1183,
            CL_KERNEL_WORK_GROUP_SIZE = 0x11B0,
            CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
            CL_PROFILING_COMMAND_END = 0x1283,
        }
        cl_int {
            CL_SUCCESS = 0,
            CL_COMPLETE = 0,
        }
        cl_bitfield {
            CL_DEVICE_TYPE_CPU = 1 << 1,
            CL_DEVICE_TYPE_GPU = 1 << 2,
            CL_DEVICE_TYPE_ALL = 0xFFFF_FFFF,
            CL_FP_FMA = 1 << 5,
            CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7,
            CL_DEVICE_SVM_FINE_GRAIN_BUFFER = 1 << 1,
            CL_QUEUE_PROFILING_ENABLE = 1 << 1,
            CL_MEM_READ_WRITE = 1,
            CL_MEM_USE_HOST_PTR = 1 << 3,
            CL_MEM_SVM_FINE_GRAIN_BUFFER = 1 << 10,
            CL_CONTEXT_PLATFORM = 0x1084,
        }
    }
    errors {
        CL_DEVICE_NOT_FOUND = -1,
        CL_DEVICE_NOT_AVAILABLE = -2,
        CL_MEM_OBJECT_ALLOCATION_FAILURE = -4,
        CL_OUT_OF_RESOURCES = -5,
        CL_OUT_OF_HOST_MEMORY = -6,
        CL_PROFILING_INFO_NOT_AVAILABLE = -7,
        CL_MEM_COPY_OVERLAP = -8,
        CL_BUILD_PROGRAM_FAILURE = -11,
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST = -14,
        CL_INVALID_VALUE = -30,
        CL_INVALID_DEVICE = -33,
        CL_INVALID_CONTEXT = -34,
        CL_INVALID_COMMAND_QUEUE = -36,
        CL_INVALID_MEM_OBJECT = -38,
        CL_INVALID_BINARY = -42,
        CL_INVALID_BUILD_OPTIONS = -43,
        CL_INVALID_PROGRAM_EXECUTABLE = -45,
        CL_INVALID_KERNEL_NAME = -46,
        CL_INVALID_ARG_INDEX = -49,
        CL_INVALID_ARG_VALUE = -50,
        CL_INVALID_ARG_SIZE = -51,
        CL_INVALID_KERNEL_ARGS = -52,
        CL_INVALID_WORK_GROUP_SIZE = -54,
        CL_INVALID_WORK_ITEM_SIZE = -55,
        CL_INVALID_EVENT_WAIT_LIST = -57,
        CL_INVALID_EVENT = -58,
        CL_INVALID_OPERATION = -59,
        CL_INVALID_BUFFER_SIZE = -61,
        CL_INVALID_GLOBAL_WORK_SIZE = -63,
        CL_PLATFORM_NOT_FOUND_KHR = -1001,
    }
    functions {
        fn clGetPlatformIDs(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;
        fn clGetDeviceIDs(cl_platform_id, cl_bitfield, cl_uint, *mut cl_device_id, *mut cl_uint) -> cl_int;
        fn clGetDeviceInfo(cl_device_id, cl_uint, size_t, *mut void, *mut size_t) -> cl_int;
        fn clCreateContext(
            *const cl_context_properties, cl_uint, *const cl_device_id, ContextCallback, *mut void,
            *mut cl_int
        ) -> cl_context;

        fn clCreateBuffer(cl_context, cl_bitfield, size_t, *mut void, *mut cl_int) -> cl_mem;
        fn clGetMemObjectInfo(cl_mem, cl_uint, size_t, *mut void, *mut size_t) -> cl_int;
        fn clReleaseMemObject(cl_mem) -> cl_int;
        fn clSVMAlloc(cl_context, cl_bitfield, size_t, cl_uint) -> *mut void;
        fn clSVMFree(cl_context, *mut void);

        fn clCreateCommandQueue(cl_context, cl_device_id, cl_bitfield, *mut cl_int) -> cl_command_queue;
        fn clReleaseCommandQueue(cl_command_queue) -> cl_int;
        fn clFlush(cl_command_queue) -> cl_int;
        fn clFinish(cl_command_queue) -> cl_int;

        fn clEnqueueReadBuffer(
            cl_command_queue, cl_mem, cl_uint, size_t, size_t, *mut void,
            cl_uint, *const cl_event, *mut cl_event
        ) -> cl_int;
        fn clEnqueueWriteBuffer(
            cl_command_queue, cl_mem, cl_uint, size_t, size_t, *const void,
            cl_uint, *const cl_event, *mut cl_event
        ) -> cl_int;
        fn clEnqueueCopyBuffer(
            cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t, cl_uint, *const cl_event, *mut cl_event
        ) -> cl_int;
        fn clEnqueueReadBufferRect(
            cl_command_queue, cl_mem, cl_uint, *const size_t, *const size_t, *const size_t,
            size_t, size_t, size_t, size_t, *mut void, cl_uint, *const cl_event, *mut cl_event
        ) -> cl_int;
        fn clEnqueueWriteBufferRect(
            cl_command_queue, cl_mem, cl_uint, *const size_t, *const size_t, *const size_t,
            size_t, size_t, size_t, size_t, *const void, cl_uint, *const cl_event, *mut cl_event
        ) -> cl_int;
        fn clEnqueueCopyBufferRect(
            cl_command_queue, cl_mem, cl_mem, *const size_t, *const size_t, *const size_t,
            size_t, size_t, size_t, size_t, cl_uint, *const cl_event, *mut cl_event
        ) -> cl_int;
        fn clEnqueueFillBuffer(
            cl_command_queue, cl_mem, *const void, size_t, size_t, size_t,
            cl_uint, *const cl_event, *mut cl_event
        ) -> cl_int;

        fn clEnqueueMarkerWithWaitList(cl_command_queue, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
        fn clEnqueueBarrierWithWaitList(cl_command_queue, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
        fn clWaitForEvents(cl_uint, *const cl_event) -> cl_int;
        fn clGetEventInfo(cl_event, cl_uint, size_t, *mut void, *mut size_t) -> cl_int;
        fn clGetEventProfilingInfo(cl_event, cl_uint, size_t, *mut void, *mut size_t) -> cl_int;
        fn clReleaseEvent(cl_event) -> cl_int;

        fn clCreateProgramWithSource(
            cl_context, cl_uint, *mut *const char, *const size_t, *mut cl_int
        ) -> cl_program;
        fn clCreateProgramWithBinary(
            cl_context, cl_uint, *const cl_device_id, *const size_t, *mut *const cl_uchar,
            *mut cl_int, *mut cl_int
        ) -> cl_program;
        fn clBuildProgram(
            cl_program, cl_uint, *const cl_device_id, *const char, BuildCallback, *mut void
        ) -> cl_int;
        fn clGetProgramInfo(cl_program, cl_uint, size_t, *mut void, *mut size_t) -> cl_int;
        fn clGetProgramBuildInfo(cl_program, cl_device_id, cl_uint, size_t, *mut void, *mut size_t) -> cl_int;
        fn clReleaseProgram(cl_program) -> cl_int;

        fn clCreateKernel(cl_program, *const char, *mut cl_int) -> cl_kernel;
        fn clGetKernelWorkGroupInfo(
            cl_kernel, cl_device_id, cl_uint, size_t, *mut void, *mut size_t
        ) -> cl_int;
        fn clSetKernelArg(cl_kernel, cl_uint, size_t, *const void) -> cl_int;
        fn clEnqueueNDRangeKernel(
            cl_command_queue, cl_kernel, cl_uint, *const size_t, *const size_t, *const size_t,
            cl_uint, *const cl_event, *mut cl_event
        ) -> cl_int;
        fn clReleaseKernel(cl_kernel) -> cl_int;
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    const PRELUDE: &str = "
        #define CL_TARGET_OPENCL_VERSION 300
        #define CL_USE_DEPRECATED_OPENCL_1_2_APIS
        #include <CL/opencl.h>
        typedef void (*ContextCallback)(const char *, const void *, size_t, void *);
        typedef void (*BuildCallback)(cl_program, void *);
    ";

    fn compiles(source: &str) -> bool {
        let mut command = Command::new("cc");
        let mut child = command.args(["-fsyntax-only", "-xc", "-"]).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
        child.wait().unwrap().success()
    }

    #[test]
    fn the_headers_agree() {
        if std::env::var_os("REQUIRE_VENDORS").is_some() || compiles(PRELUDE) {
            assert!(compiles(&format!("{PRELUDE}{}", super::claims().join("\n"))));
        }
    }
}
