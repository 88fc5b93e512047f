//! All that differs between the three languages. In a template, `{0}`, `{1}` and `{2}` are operands.

use treadle_ir::Atomic::{self, *};
use treadle_ir::Scalar::{self, *};

use crate::Dialect;

pub(crate) struct Table {
    pub(super) prelude: &'static str,
    /// What a kernel that uses float64 adds to it.
    pub(super) float64: &'static str,
    /// What one with 64-bit atomics adds.
    pub(super) atomics_64: &'static str,
    pub(super) long: &'static str,
    pub(super) kernel: &'static str,
    /// Takes the group's sizes, with the fastest first.
    pub(super) group: &'static str,
    pub(super) function: &'static str,
    pub(super) table: &'static str,
    /// For each `Space`.
    pub(super) spaces: [&'static str; 4],
    pub(super) restrict: &'static str,
    /// Whether an array arrives as a buffer and a byte offset.
    pub(super) takes_offsets: bool,
    /// What declares the one array that holds all local memory, unless each has its own.
    pub(super) all_local: Option<&'static str>,
    /// These three take an axis as a letter and as a number.
    pub(super) group_id: &'static str,
    pub(super) local_id: &'static str,
    pub(super) global_id: Option<&'static str>,
    /// Takes the name of a C function on doubles, and `f` for floats.
    pub(super) maths: &'static str,
    /// These four are for 32 bits and for 64.
    pub(super) to_bits: [&'static str; 2],
    pub(super) from_bits: [&'static str; 2],
    pub(super) count_ones: [&'static str; 2],
    pub(super) leading_zeros: [&'static str; 2],
    /// A function from any float to an integer. Takes `float` or `double`, and `int`, `ll` or `ull`.
    pub(crate) saturating_cast: Option<&'static str>,
    /// Statements, which take a pointer and then the operands, and set `{r}` to the old value, a `{t}`.
    atomics: &'static [(Atomic, &'static [Scalar], &'static str)],
    /// For each `Reach`.
    pub(super) fences: [&'static str; 3],
    pub(super) barrier: &'static str,
    pub(super) groups: Option<Groups>,
    pub(super) warps: Option<Warps>,
}

/// What only some dialects can do with a group.
pub(super) struct Groups {
    /// A barrier that work-items may skip on their way to the end.
    pub(super) loose_barrier: &'static str,
    pub(super) count: &'static str,
}

/// Each takes the mask of those that take part as its last operand.
pub(super) struct Warps {
    /// The mask of those that are here.
    pub(super) present: &'static str,
    pub(super) barrier: &'static str,
    pub(super) vote: &'static str,
    pub(super) shuffle: &'static str,
}

impl Table {
    pub(crate) fn of(dialect: Dialect) -> &'static Self {
        match dialect {
            Dialect::Cuda => &CUDA,
            Dialect::Hip => &HIP,
            Dialect::OpenCl => &OPENCL,
        }
    }

    pub(crate) fn atomic(&self, op: Atomic, scalar: Scalar) -> Option<&'static str> {
        self.atomics.iter().find(|row| row.0 == op && row.1.contains(&scalar)).map(|row| row.2)
    }
}

pub(super) const CLANG_MATHS: &str = "__builtin_{0}{1}";
const BITS: &[Scalar] = &[U32, U64];
const INTEGERS: &[Scalar] = &[I32, U32, I64, U64];
const SUMS: &[Scalar] = &[U32, U64, F32, F64];

static CUDA: Table = Table {
    prelude: "",
    float64: "",
    atomics_64: "",
    long: "long long",
    kernel: "extern \"C\" __global__",
    group: "__launch_bounds__({0} * {1} * {2})",
    function: "static __device__ __noinline__",
    table: "static __device__ const",
    spaces: [""; 4],
    restrict: "__restrict__ ",
    takes_offsets: false,
    all_local: Some("extern __shared__"),
    group_id: "blockIdx.{0}",
    local_id: "threadIdx.{0}",
    global_id: None,
    maths: "{0}{1}",
    to_bits: ["__float_as_uint({0})", "__double_as_longlong({0})"],
    from_bits: ["__uint_as_float({0})", "__longlong_as_double({0})"],
    count_ones: ["__popc({0})", "__popcll({0})"],
    leading_zeros: ["__clz({0})", "__clzll({0})"],
    saturating_cast: Some("__{0}2{1}_rz"),
    atomics: &[
        (Load, BITS, "{r} = *(volatile {t}*){0}"),
        (Exchange, BITS, "{r} = atomicExch({0}, {1})"),
        (CompareExchange, BITS, "{r} = atomicCAS({0}, {1}, {2})"),
        (Add, SUMS, "{r} = atomicAdd({0}, {1})"),
        (Min, INTEGERS, "{r} = atomicMin({0}, {1})"),
        (Max, INTEGERS, "{r} = atomicMax({0}, {1})"),
        (And, BITS, "{r} = atomicAnd({0}, {1})"),
        (Or, BITS, "{r} = atomicOr({0}, {1})"),
        (Xor, BITS, "{r} = atomicXor({0}, {1})"),
        (Increment, &[U32], "{r} = atomicInc({0}, {1})"),
        (Decrement, &[U32], "{r} = atomicDec({0}, {1})"),
    ],
    fences: ["__threadfence_block()", "__threadfence()", "__threadfence_system()"],
    barrier: "__syncthreads()",
    groups: Some(Groups { loose_barrier: "__barrier_sync(0)", count: "__syncthreads_count({0})" }),
    warps: Some(Warps {
        present: "__activemask()",
        barrier: "__syncwarp({0})",
        vote: "__ballot_sync({1}, {0})",
        shuffle: "__shfl_sync({2}, {0}, (int){1})",
    }),
};

// A wave of 64 lanes is two warps, and the lanes of a wave keep in step, so masks do not matter. The
// number 4 is the scope of the whole device.
static HIP: Table = Table {
    prelude: "#pragma clang fp contract(off)\n",
    float64: "",
    atomics_64: "",
    long: "long long",
    kernel: "extern \"C\" __attribute__((global))",
    group: "__attribute__((amdgpu_flat_work_group_size({0} * {1} * {2}, {0} * {1} * {2})))",
    function: "static __attribute__((device, noinline))",
    table: "static __attribute__((device)) const",
    spaces: [""; 4],
    restrict: "__restrict__ ",
    takes_offsets: false,
    all_local: Some("extern __attribute__((shared))"),
    group_id: "__builtin_amdgcn_workgroup_id_{0}()",
    local_id: "__builtin_amdgcn_workitem_id_{0}()",
    global_id: None,
    maths: CLANG_MATHS,
    to_bits: ["__builtin_bit_cast(u32, {0})", "__builtin_bit_cast(u64, {0})"],
    from_bits: ["__builtin_bit_cast(f32, {0})", "__builtin_bit_cast(f64, {0})"],
    count_ones: ["__builtin_popcount({0})", "__builtin_popcountll({0})"],
    leading_zeros: ["{0} ? __builtin_clz({0}) : 32", "{0} ? __builtin_clzll({0}) : 64"],
    saturating_cast: None,
    atomics: &[
        (Load, BITS, "{r} = __hip_atomic_load({0}, __ATOMIC_RELAXED, 4)"),
        (Exchange, BITS, "{r} = __hip_atomic_exchange({0}, {1}, __ATOMIC_RELAXED, 4)"),
        (
            CompareExchange,
            BITS,
            "{r} = {1}; __hip_atomic_compare_exchange_strong({0}, &{r}, {2}, __ATOMIC_RELAXED, __ATOMIC_RELAXED, 4)",
        ),
        (Add, SUMS, "{r} = __hip_atomic_fetch_add({0}, {1}, __ATOMIC_RELAXED, 4)"),
        (Min, INTEGERS, "{r} = __hip_atomic_fetch_min({0}, {1}, __ATOMIC_RELAXED, 4)"),
        (Max, INTEGERS, "{r} = __hip_atomic_fetch_max({0}, {1}, __ATOMIC_RELAXED, 4)"),
        (And, BITS, "{r} = __hip_atomic_fetch_and({0}, {1}, __ATOMIC_RELAXED, 4)"),
        (Or, BITS, "{r} = __hip_atomic_fetch_or({0}, {1}, __ATOMIC_RELAXED, 4)"),
        (Xor, BITS, "{r} = __hip_atomic_fetch_xor({0}, {1}, __ATOMIC_RELAXED, 4)"),
    ],
    fences: [
        "__builtin_amdgcn_fence(__ATOMIC_SEQ_CST, \"workgroup\")",
        "__builtin_amdgcn_fence(__ATOMIC_SEQ_CST, \"agent\")",
        "__builtin_amdgcn_fence(__ATOMIC_SEQ_CST, \"\")",
    ],
    barrier: "__builtin_amdgcn_fence(__ATOMIC_RELEASE, \"workgroup\"); __builtin_amdgcn_s_barrier(); \
              __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, \"workgroup\")",
    groups: None,
    warps: Some(Warps {
        present: "",
        barrier: "__builtin_amdgcn_fence(__ATOMIC_RELEASE, \"wavefront\"); __builtin_amdgcn_wave_barrier(); \
                  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, \"wavefront\")",
        vote: "(u32)(__builtin_amdgcn_ballot_w64({0}) >> (__builtin_amdgcn_mbcnt_hi(~0u, \
               __builtin_amdgcn_mbcnt_lo(~0u, 0)) & 32))",
        shuffle: "__builtin_amdgcn_ds_bpermute(4 * ((__builtin_amdgcn_mbcnt_hi(~0u, \
                  __builtin_amdgcn_mbcnt_lo(~0u, 0)) & 32) + (u32){1}), {0})",
    }),
};

/// OpenCL C 1.2 has only a fence that need not reach other groups. NVIDIA's does not, and has no later one.
const OPENCL_FENCE: &str = "
#if defined(__NV_CL_C_VERSION)
asm volatile(\"membar.gl;\" ::: \"memory\")
#elif __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_atomic_scope_device) && defined(__opencl_c_atomic_order_seq_cst)
atomic_work_item_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device)
#else
mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif
";

// Sub-groups are not used: their size is the compiler's choice, and so is which work-items share one.
static OPENCL: Table = Table {
    prelude: "#pragma OPENCL FP_CONTRACT OFF\n",
    float64: "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
    atomics_64: "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n",
    long: "long",
    kernel: "kernel",
    group: "__attribute__((reqd_work_group_size({0}, {1}, {2})))",
    function: "static __attribute__((noinline))",
    table: "constant",
    spaces: ["global ", "local ", "", "constant "],
    restrict: "restrict ",
    takes_offsets: true,
    all_local: None,
    group_id: "get_group_id({1})",
    local_id: "get_local_id({1})",
    global_id: Some("get_global_id({1})"),
    maths: "{0}",
    to_bits: ["as_uint({0})", "as_ulong({0})"],
    from_bits: ["as_float({0})", "as_double({0})"],
    count_ones: ["popcount({0})"; 2],
    leading_zeros: ["clz({0})"; 2],
    saturating_cast: None,
    atomics: &[
        (Load, &[U32], "{r} = atomic_add({0}, 0u)"),
        (Load, &[U64], "{r} = atom_add({0}, 0UL)"),
        (Exchange, &[U32], "{r} = atomic_xchg({0}, {1})"),
        (Exchange, &[U64], "{r} = atom_xchg({0}, {1})"),
        (CompareExchange, &[U32], "{r} = atomic_cmpxchg({0}, {1}, {2})"),
        (CompareExchange, &[U64], "{r} = atom_cmpxchg({0}, {1}, {2})"),
        (Add, &[U32], "{r} = atomic_add({0}, {1})"),
        (Add, &[U64], "{r} = atom_add({0}, {1})"),
        (Min, &[I32, U32], "{r} = atomic_min({0}, {1})"),
        (Max, &[I32, U32], "{r} = atomic_max({0}, {1})"),
        (And, &[U32], "{r} = atomic_and({0}, {1})"),
        (Or, &[U32], "{r} = atomic_or({0}, {1})"),
        (Xor, &[U32], "{r} = atomic_xor({0}, {1})"),
    ],
    fences: [OPENCL_FENCE; 3],
    barrier: "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
    groups: None,
    warps: None,
};

pub(super) fn fill(template: &str, operands: &[&str]) -> String {
    let holes = ["{0}", "{1}", "{2}"].into_iter().zip(operands);
    holes.fold(template.into(), |text, (hole, operand)| text.replace(hole, operand))
}
