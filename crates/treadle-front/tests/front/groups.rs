//! Work-groups and `cuda`: the types, and the shape of the IR that the back ends rely on.

use treadle_front::{CompiledKernel, Target, Type, check_cuda_function, compile_cuda_kernel, compile_kernel};
use treadle_ir::{Ambient, Argument, Atomic, LocalMemory, Op, Reach, Scope, verify};

use crate::host::TextHost;
use crate::{arguments, error, program};

fn verified(compiled: CompiledKernel) -> CompiledKernel {
    let module = &compiled.kernel.module;
    module
        .functions
        .values()
        .for_each(|function| verify(module, function).unwrap_or_else(|it| panic!("{it}")));
    compiled
}

fn cuda(mut host: TextHost) -> CompiledKernel {
    let (function, mut types) = (host.handle("f"), arguments());
    types[0] = Type::None;
    verified(
        compile_cuda_kernel(&mut host, function, &types, Target::Cpu).unwrap_or_else(|it| panic!("{it}")),
    )
}

fn in_groups(body: &str) -> CompiledKernel {
    let (mut host, mut types) = (program(body), arguments());
    types[0] = Type::NdItem(2);
    let function = host.handle("f");
    verified(compile_kernel(&mut host, function, &types, Target::Cpu).unwrap_or_else(|it| panic!("{it}")))
}

/// The operations of which `is_wanted`, in the order that they run.
fn operations(compiled: &CompiledKernel, is_wanted: fn(Op) -> bool) -> Vec<Op> {
    fn of(module: &treadle_ir::Module, function: treadle_ir::FuncId, found: &mut Vec<Op>) {
        let function = &module.functions[function];
        function.walk(function.body, &mut |inst| match function[inst].op {
            Op::Call(callee) => of(module, callee, found),
            op => found.push(op),
        });
    }
    let mut found = Vec::new();
    of(&compiled.kernel.module, compiled.kernel.entry, &mut found);
    found.into_iter().filter(|&op| is_wanted(op)).collect()
}

#[test]
fn cuda_has_numbas_types() {
    let table = "int32: cuda.threadIdx.x; cuda.blockIdx.y; cuda.blockDim.z; cuda.gridDim.x; cuda.laneid; cuda.warpsize
        int32: cuda.syncthreads_count(f32); cuda.syncthreads_and(b); cuda.syncthreads_or(i8); cuda.ballot_sync(-1, b)
        int32: cuda.match_any_sync(-1, f64); cuda.popc(i32); cuda.cg.this_grid().sync(); cuda.shfl_sync(-1, i32, 3)
        int64: cuda.grid(1); cuda.gridsize(1); cuda.threadIdx.x + 1; cuda.clz(i64)
        UniTuple(int64 x 3): cuda.grid(3); cuda.gridsize(3)
        uint32: cuda.activemask(); cuda.lanemask_lt(); cuda.ffs(u64); cuda.brev(u8)
        bool: cuda.all_sync(-1, b); cuda.any_sync(-1, i8); cuda.eq_sync(-1, b); cuda.match_all_sync(-1, f32)[1]
        float32: cuda.atomic.add(row, 0, 1.0); cuda.atomic.max(grid, (i8, 1), f64); cuda.atomic.sub(row, u64, 1)
        float32: cuda.shfl_up_sync(-1, f32, 1); cuda.shfl_down_sync(-1, f32, i8); cuda.fma(f32, f32, f32); cuda.cbrt(f32)
        array(int8, 2d, C): cuda.shared.array((2, 3), np.int8); cuda.local.array(dtype=i8.dtype, shape=(1, 2 * 2))
        array(float64, 1d, C): cuda.shared.array(0, np.float32)[2:].view(np.float64)
        readonly array(float32, 1d, C): cuda.const.array_like(row)";
    for (expected, expressions) in table.lines().filter_map(|line| line.split_once(": ")) {
        for expression in expressions.split("; ") {
            let mut host = program(&format!("return {expression}"));
            let function = host.handle("f");
            let found = check_cuda_function(&mut host, function, &arguments(), Target::Cpu);
            assert_eq!(
                found.map_or_else(|it| it.to_string(), |it| it.to_string()),
                expected.trim(),
                "{expression}"
            );
            cuda(program(expression));
        }
    }
}

#[test]
fn a_shared_array_is_one_allocation_for_each_call_site() {
    let body = "total = 0\nfor step in (1, 2.0):\n    for _ in range(i64):\n        total += tile()[0] + tile()[1]\n\
        cuda.shared.array(3, np.float64)\ndef tile():\n    return cuda.shared.array(5, np.int16)";
    let compiled = cuda(program(body));
    let sizes: Vec<_> = compiled.kernel.module.locals.values().copied().collect();
    assert_eq!(sizes, [LocalMemory::Bytes(10), LocalMemory::Bytes(24)]);
    assert_eq!((compiled.static_shared_bytes, compiled.takes_dynamic_shared), (34, false));
}

#[test]
fn dynamic_shared_memory_is_the_last_argument() {
    let compiled =
        cuda(program("row[0] = len(cuda.shared.array(0, np.int8)) + cuda.shared.array(0, np.int32)[0]"));
    let (last, others) = compiled.kernel.arguments.split_last().unwrap();
    let word = Argument::word_total(others);
    assert_eq!(*last, Argument::Local { item_bytes: 1, rank: 1 });
    assert_eq!(compiled.kernel.module.locals.values().collect::<Vec<_>>(), [&LocalMemory::Argument { word }]);
    let words = operations(&compiled, |op| matches!(op, Op::Ambient(Ambient::Word(_))));
    assert_eq!(words.last(), Some(&Op::Ambient(Ambient::Word(word))));
}

#[test]
fn stronger_orders_are_fences_around_a_relaxed_atomic() {
    let (fence, add) = (Op::Fence(Reach::Device), Op::Atomic(Atomic::Add));
    for (order, expected) in
        [(0, &[add][..]), (1, &[add, fence]), (3, &[fence, add]), (5, &[fence, add, fence])]
    {
        let compiled = in_groups(&format!("kernel_api.AtomicRef(row, 0, {order}).fetch_sub(1)"));
        assert_eq!(operations(&compiled, |op| matches!(op, Op::Fence(_) | Op::Atomic(_))), expected);
    }
    let compiled = in_groups("kernel_api.group_barrier(item.get_group())");
    assert_eq!(
        operations(&compiled, |op| matches!(op, Op::Fence(_) | Op::Barrier(_))),
        [Op::Barrier(Scope::Group)]
    );
}

#[test]
fn cuda_overloads_come_first_under_cuda_jit() {
    let text = "user.function()\ndef on_gpu():\n    cuda.threadfence()\ndef on_cpu():\n    pass";
    let host = (program(text).overload("user.function", Target::Cpu, Some("on_cpu"))).overload(
        "user.function",
        Target::Gpu,
        Some("on_gpu"),
    );
    assert_eq!(operations(&cuda(host), |op| matches!(op, Op::Fence(_))).len(), 1);
}

#[test]
fn misuse_is_named() {
    for (body, words) in [
        ("cuda.syncthreads()", "use an NdRange"),
        ("cuda.shared.array(4, np.int8)", "use an NdRange"),
        ("item.get_local_id(0)", "no method `get_local_id`"),
        ("cuda.grid(4)", "constant 1, 2 or 3"),
        ("cuda.threadIdx.w", "`cuda.threadIdx.w` is not a name"),
        ("cuda.local.array(i64, np.int8)", "known at compile time"),
        ("cuda.local.array((2**40, 2**40), np.int8)", "too many bytes"),
        ("kernel_api.PrivateArray(-1, np.int8)", "negative extent -1"),
        ("kernel_api.AtomicRef(frozen, 0)", "read-only"),
        ("kernel_api.AtomicRef(row.view(np.int16), 0)", "float32 or float64, not int16"),
        ("kernel_api.AtomicRef(row.view(np.int32), 0).fetch_add(f32)", "takes an integer, not float32"),
        ("kernel_api.AtomicRef(row, 0).fetch_xor(1)", "uint64, not float32"),
        ("cuda.atomic.inc(row.view(np.int32), 0, 1)", "uint32 or uint64, not int32"),
        ("cuda.atomic.add(grid, 0, 1)", "one index for each dimension"),
    ] {
        let error = error(body);
        assert!(error.message.contains(words) && error.location.is_some(), "{body}: {error}");
    }
}
