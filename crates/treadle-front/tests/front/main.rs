//! Inferred types, diagnostics and overload resolution. Values are tested from Python.

mod groups;
mod host;

use host::TextHost;
use treadle_front::{
    ArrayType, CompiledKernel, Diagnostic, DiagnosticKind, Layout, Number, Target, Type, check_function,
    compile_kernel,
};
use treadle_ir::{Inst, Op, Scalar, verify};

const PARAMETERS: &str = "item, b, i8, u8, i32, i64, u64, f32, f64, c64, row, grid, frozen";

fn arguments() -> Vec<Type> {
    use Scalar::*;
    let numbers =
        [Bool, I8, U8, I32, I64, U64, F32, F64].map(Number::Real).into_iter().chain([Number::Complex(F32)]);
    let array =
        |rank, writable| ArrayType { element: Number::Real(F32).into(), rank, layout: Layout::C, writable };
    let arrays = [array(1, true), array(2, true), array(1, false)].map(Type::Array);
    [Type::Item(2)].into_iter().chain(numbers.map(Type::Number)).chain(arrays).collect()
}

/// A text that starts with the function `f`, whose body is `body`. Unindented `def`s may follow it.
fn program(body: &str) -> TextHost {
    let (body, rest) = body.split_at(body.find("\ndef ").unwrap_or(body.len()));
    TextHost::new(&format!("def f({PARAMETERS}):\n    {}{rest}\n", body.replace('\n', "\n    ")))
}

fn kernel(mut host: TextHost, target: Target) -> Result<CompiledKernel, Diagnostic> {
    let function = host.handle("f");
    let compiled = compile_kernel(&mut host, function, &arguments(), target)?;
    let module = &compiled.kernel.module;
    module
        .functions
        .values()
        .for_each(|function| verify(module, function).unwrap_or_else(|it| panic!("{it}")));
    Ok(compiled)
}

fn result(mut host: TextHost, target: Target) -> String {
    let function = host.handle("f");
    check_function(&mut host, function, &arguments(), target)
        .map_or_else(|it| it.to_string(), |it| it.to_string())
}

/// Checks that `body` gives a result of this type, and well-formed IR when a kernel calls it.
fn check_body(body: &str, expected: &str) {
    assert_eq!(result(program(body), Target::Cpu), expected, "{body}");
    let (body, rest) = body.split_at(body.find("\ndef ").unwrap_or(body.len()));
    let caller =
        format!("body({PARAMETERS})\ndef body({PARAMETERS}):\n    {}{rest}", body.replace('\n', "\n    "));
    kernel(program(&caller), Target::Cpu).unwrap();
}

/// Each line is a type, and then the expressions that have it.
fn check_types(table: &str) {
    for (expected, expressions) in table.lines().filter_map(|line| line.split_once(": ")) {
        expressions.split("; ").for_each(|it| check_body(&format!("return {it}"), expected.trim()));
    }
}

fn error(body: &str) -> Diagnostic {
    kernel(program(body), Target::Cpu).err().unwrap_or_else(|| panic!("this compiled: {body}"))
}

fn check_error(body: &str, kind: DiagnosticKind, words: &str, line: u32) {
    let error = error(body);
    let found = error.location.as_ref().map(|it| it.source.line_number(it.range.start) - 1);
    assert!(
        error.kind == kind && error.message.contains(words) && found == Some(line),
        "{:?}: {error}",
        error.kind
    );
}

#[test]
fn operators_have_numbas_types() {
    check_types(
        "int64: b + b; i8 + u8; i32 * i32; u64 + i64; u64 % 7; -i8; i64 << u64; i32 ** i8; i8 & 1; -2**63
        uint64: u8 + u8; u64 >> i64; u8 << 1; -u8; ~u8; 2**64 - 1
        bool: b & b; ~b; u64 < i64; i64 == f32; c64 != 1; not row.size; 1 < i8 < f32; i8 in (1, 2.0); (1, i8) < (1, f32)
        float32: f32 * i8; f32 / b; f32 ** i64; f32 ** 2; f32 // f32; f32 % i8; abs(c64); c64.imag
        float64: f32 * i32; f32 * 2; f32 + 1.0; i8 / i8; i64 ** -2; f32 ** 0.5; i8 / 2**64; 10**100 * f32
        complex64: c64 * f32; c64 / i8; c64 ** 2; c64 ** c64; complex(f32, f32); c64.conjugate()
        complex128: c64 + i64; f32 * 1j; complex(i8); complex(f32, 1)",
    );
}

#[test]
fn functions_have_numbas_types() {
    check_types(
        "int64: math.floor(f32); int(f64); round(f32); min(u64, i64); len(grid); math.gcd(i32, 6); sum((i8, i8))
        int64: item.get_id(i32); item.get_linear_id(); math.comb(i8, 2); pow(i8, i64, 7); round(i8, i8); math.isqrt(u64)
        int16: max(i8, u8); np.add(i8, u8); np.floor_divide(i8, u8); np.lcm(i8, u8)
        float32: math.sqrt(f32); math.atan2(f32, i8); np.sin(i8); round(f32, 2); max(row); float(f32); row.dtype.type(1)
        float32: np.finfo(row.dtype).eps; i32.view(np.float32); math.hypot(f32, f32, i8); cmath.phase(c64)
        float64: math.exp(i8); math.pow(f32, 2); np.sqrt(i32); min(f32, 0.0); math.fsum((f32, 1)); sum(row); float('inf')
        complex64: cmath.sqrt(f32); np.exp(c64)
        Tuple(float32, int32): math.frexp(f32)
        UniTuple(uint64 x 2): divmod(u8, u8)",
    );
}

#[test]
fn views_keep_what_is_known_of_the_layout() {
    check_types(
        "array(float32, 1d, C): grid[i8]; row[1:]; row.T; grid[0, ...]; grid[-1, 1:i64]
        array(float32, 1d, A): grid[:, 0]; row[::2]; grid.T[0]
        array(float32, 2d, F): grid.T
        array(uint8, 2d, C): grid.view(np.uint8)
        array(float32, 0d, C): row[0, ...]
        readonly array(float32, 1d, C): frozen[:3]; frozen if b else row
        UniTuple(int64 x 3): grid[None].shape; grid.shape + (1,); (*grid.strides[::-1], 0)",
    );
}

#[test]
fn types_settle_at_joins_and_in_loops() {
    check_body("x = i8\nif b:\n  x = u8\nreturn x", "int16");
    check_body("x = y = z = 0\nwhile x < 9:\n  x = y\n  y = z\n  z = c64\n  x = x.real\nreturn x", "float64");
    check_body("for k in range(i64):\n  if k:\n    return last\n  last = f32\nreturn i8", "float32");
    check_body("for x in (i8, c64, row):\n  y = x\nreturn y", "array(float32, 1d, C)");
    check_body("x = row\nif b:\n  x = 1\nx = f32\nreturn x", "float32");
    check_body(
        "if isinstance(row, tuple) or row.ndim == 2:\n  return row[0, 0]\nreturn row.dtype",
        "dtype(float32)",
    );
    check_body(
        "return g(1, k='a')\ndef g(*rest, j=None, k):\n  return rest if j is None and k == 'a' else 0",
        "UniTuple(int64 x 1)",
    );
    check_body("row[1:] = grid[0]\ngrid[:] = grid.T\ngrid[0] = 1\nrow[:] = 1, f32", "none");
    check_body("ｘ = f32\nreturn x", "float32");
}

#[test]
fn nested_loops_are_not_retyped_exponentially() {
    let level =
        |n: usize| format!("{0}x{n} = 0\n{0}for k{n} in range(i64):\n{0} x{n} += 0.5\n", " ".repeat(n));
    check_body(&((0..40).map(level).collect::<String>() + "return x0"), "float64");
}

#[test]
fn an_error_shows_its_line_and_the_calls_that_led_there() {
    let expected = "\
cannot index a 1-dimensional float32 array with 2 indices
 --> test.py:4:14
  |
4 |   return row[0, 1]
  |              ^^^^ `row` has 1 dimension
  |
  = note: in `sample`, called from kernel `f` at test.py:2";
    assert_eq!(error("sample(row)\ndef sample(row):\n  return row[0, 1]").to_string(), expected);
}

#[test]
fn type_errors_name_their_cause() {
    for (body, words, line) in [
        ("frozen[0] = 1", "read-only", 1),
        ("row[f32] = 1", "must be an integer or a slice, not float32", 1),
        ("row[0] = c64", "cannot convert complex64 to float32", 1),
        ("row[:] = c64", "cannot convert complex64 to float32", 1),
        ("x = 1\nif b:\n  x = row\nprint(x)", "`x` is array(float32, 1d, C) on one path and int64", 4),
        ("pass\nmath.sqrt(row)", "`math.sqrt` cannot take (array(float32, 1d, C))", 2),
        ("item.get_id(2)", "no dimension 2 in a 2-dimensional launch", 1),
        ("row.get_id(0)", "no method `get_id`", 1),
        ("row.sahpe", "no attribute `sahpe`", 1),
        ("f32 & 1", "cannot apply `&` to float32 and int64", 1),
        ("row[:] = row & 1", "cannot apply `&` to array(float32, 1d, C) and int64", 1),
        ("row.view(np.int32)[:] /= 2", "cannot store the float64 result", 1),
        ("c64 < c64", "cannot apply `<`", 1),
        ("undefined + 1", "`undefined` is not defined", 1),
        ("x, y = grid.shape + (1,)", "expected 2 values", 1),
        ("(1, row)[i8]", "must be a constant", 1),
        ("x = 2**64", "does not fit in 64 bits", 1),
        ("for x in f32:\n  pass", "cannot iterate over float32", 1),
        ("g(1, 2)\ndef g(x):\n  pass", "takes 1 positional argument, but was given 2", 1),
        ("g(b)\ndef g(x):\n  if x:\n    return x\n  return (x,)", "returns bool on one path", 5),
    ] {
        check_error(body, DiagnosticKind::Typing, words, line);
    }
}

#[test]
fn unsupported_constructs_are_refused_by_name() {
    for (body, words, line) in [
        ("try:\n  pass\nfinally:\n  pass", "`try`", 1),
        ("pass\nx = [1]", "a list", 2),
        ("x = {}", "a dictionary", 1),
        ("x = lambda: x()\nx()", "recursion", 2),
        ("pairs = zip(row, row)\nfor _ in row:\n  for x in pairs:\n    pass", "`pairs` more than once", 3),
        ("yield 1", "generator", 1),
        ("with b:\n  pass", "`with`", 1),
        ("np.zeros(3)", "cannot make a new array", 1),
        ("pass\nx = row + 1", "cannot make a new array", 2),
        ("print(f'{f32:.2f}')", "format specification", 1),
        ("g(1)\ndef g(n):\n  return g(n - 1) if n else 0", "recursion", 3),
        ("g(1)\ndef g(n):\n  return g((n, n))", "too many items", 3),
        ("g(())\ndef g(n):\n  return g(n + (1,))", "calls are nested too deeply", 3),
    ] {
        check_error(body, DiagnosticKind::Unsupported, words, line);
    }
}

#[test]
fn deep_programs_compile_or_meet_a_limit() {
    check_body(&format!("return i8{}", " + i8".repeat(2000)), "int64");
    let clauses: String = (0..1000).map(|n| format!("elif i64 == {n}:\n  x = {n}\n")).collect();
    check_body(&format!("if b:\n  x = 0.5\n{clauses}return x"), "float64");
    check_error(
        &format!("i8{}", " + i8".repeat(20_000)),
        DiagnosticKind::Unsupported,
        "nested too deeply",
        1,
    );
    check_error(
        &format!("{}0", "1 if b else ".repeat(2000)),
        DiagnosticKind::Unsupported,
        "nested too deeply",
        1,
    );
}

#[test]
fn a_kernel_may_return_only_none() {
    check_error(
        "if b:\n  return g()\ndef g():\n  return 1.0",
        DiagnosticKind::KernelHasReturnValue,
        "float64",
        2,
    );
    kernel(program("if b:\n  return\nreturn g()\ndef g():\n  pass"), Target::Cpu).unwrap();
}

#[test]
fn the_nearest_target_wins_and_then_the_first_registered() {
    let bodies = ["generic", "gpu", "cuda", "late"].map(|name| format!("\ndef {name}():\n  return '{name}'"));
    let host = || {
        program(&format!("return user.outer()\ndef outer():\n  return user.inner(){}", bodies.concat()))
            .overload("user.outer", Target::Generic, Some("outer"))
            .overload("user.inner", Target::Generic, Some("generic"))
            .overload("user.inner", Target::Hip, None)
            .overload("user.inner", Target::Gpu, Some("gpu"))
            .overload("user.inner", Target::Cuda, Some("cuda"))
            .overload("user.inner", Target::Cuda, Some("late"))
    };
    for (target, expected) in [(Target::Cpu, "generic"), (Target::Hip, "gpu"), (Target::Cuda, "cuda")] {
        assert_eq!(result(host(), target), format!("Literal[str]({expected})"));
    }
    let host = program("return user.inner()").overload("user.inner", Target::Cuda, None);
    assert!(result(host, Target::Cpu).starts_with("`user.inner` has no overload for the target \"cpu\""));
}

#[test]
fn users_overloads_share_the_registry_with_the_library() {
    let host = || {
        program(
            "return math.exp(f32), math.exp(row), i8 + i8, row + row\ndef mine(*arguments):\n  return True",
        )
        .overload("math.exp", Target::Generic, Some("mine"))
        .overload("operator.add", Target::Generic, Some("mine"))
        .overload("math.exp", Target::Gpu, Some("mine"))
        .overload("operator.add", Target::Cuda, Some("mine"))
    };
    assert_eq!(result(host(), Target::Cpu), "Tuple(float32, bool, int64, bool)");
    assert_eq!(result(host(), Target::Cuda), "UniTuple(bool x 4)");
}

#[test]
fn the_check_in_a_view_is_resolved_for_every_target() {
    let checks = |host, target| {
        let module = kernel(host, target).unwrap().kernel.module;
        module.messages.values().any(|message| format!("{message:?}").contains("must be contiguous"))
    };
    let host = || program("grid.view(np.uint8)\ndef trusting(array, size):\n  pass");
    for target in Target::ALL {
        assert!(checks(host(), target));
        let replaced = host().overload("treadle.check_view", Target::Hip, Some("trusting"));
        assert_eq!(checks(replaced, target), target != Target::Hip);
    }
}

#[test]
fn comparing_with_a_constant_or_a_narrow_type_is_one_operation() {
    for comparison in
        ["f32 < 0.1", "i64 >= 2.5", "u64 > 3", "u8 != 7", "f64 == 2**53", "i32 < f64", "u8 < i64"]
    {
        let kernel = kernel(program(comparison), Target::Cpu).unwrap().kernel;
        let entry = &kernel.module.functions[kernel.entry];
        let is_work = |inst: &&Inst| !matches!(entry[**inst].op, Op::Ambient(_) | Op::Cast);
        assert_eq!(entry[entry.body].insts.iter().filter(is_work).count(), 1, "{entry}");
    }
}

#[test]
fn a_literal_that_widens_float32_is_remarked_on() {
    let body = "f32 * 0.5\nf32 * np.float32(0.5)\nf32 * f64\ns = 0.0\nfor x in row:\n  s += x\nmax(f32, 0.0)\nf32 > 0.5";
    let kernel = kernel(program(body), Target::Cpu).unwrap().kernel;
    let lines =
        kernel.remarks.iter().map(|it| kernel.module.sources[it.span.source].line_number(it.span.start) - 1);
    assert_eq!(lines.collect::<Vec<_>>(), [1, 6, 7]);
}
