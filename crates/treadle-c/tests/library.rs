//! Installs the library, and uses it as a C program would.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

const HERE: &str = env!("CARGO_MANIFEST_DIR");
const HEADER: &str = include_str!("../include/treadle.h");
const STRICT: &str = "-Wall -Wextra -Werror -pedantic";

static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libtreadle");
    _ = fs::remove_dir_all(&prefix);
    let library = env::current_exe().unwrap().with_file_name("libtreadle_c.so");
    output_of(Command::new(Path::new(HERE).join("install")).arg(library).arg(&prefix));
    prefix
});

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command:?} gave {}:\n{out}{errors}", output.status);
    out
}

/// Runs in a folder of its own, as a user of the installed library, with this crate's folder in `$HERE`.
fn shell(folder: &str, script: &str) -> String {
    let folder = PREFIX.join(folder);
    fs::create_dir(&folder).unwrap();
    output_of(
        Command::new("bash")
            .args(["-euo", "pipefail", "-c", script])
            .current_dir(folder)
            .envs([("HERE", HERE), ("STRICT", STRICT), ("TREADLE_DEVICE", "cpu")])
            .env("PKG_CONFIG_PATH", PREFIX.join("lib/pkgconfig"))
            .env("LD_LIBRARY_PATH", PREFIX.join("lib")),
    )
}

#[test]
fn the_header_is_current() {
    let generated = concat!(env!("OUT_DIR"), "/treadle.h");
    assert!(fs::read_to_string(generated).unwrap() == HEADER, "copy {generated} to {HERE}/include");
}

#[test]
fn the_header_is_c99_and_cpp() {
    let script = r#"
        echo '#include <treadle.h>
        int main(void) { return treadle_release(NULL) != TREADLE_ERROR_HANDLE; }' >main.c
        cc -std=c99 $STRICT main.c $(pkg-config --cflags --libs treadle)
        ./a.out
        c++ -std=c++11 $STRICT -x c++ main.c $(pkg-config --cflags --libs treadle)
        ./a.out
        pkg-config --modversion treadle"#;
    assert_eq!(shell("languages", script).trim(), env!("CARGO_PKG_VERSION"));
}

#[test]
fn it_exports_just_what_the_header_declares() {
    let symbols = shell("symbols", "nm --dynamic --defined-only --format=just-symbols ../lib/libtreadle.so");
    let before_brackets =
        HEADER.lines().filter(|line| !line.starts_with("//")).filter_map(|it| it.split_once('('));
    let mut declared: Vec<_> =
        before_brackets.filter_map(|(start, _)| start.rsplit([' ', '*']).next()).collect();
    let mut exported: Vec<_> = symbols.lines().collect();
    declared.retain(|name| name.starts_with("treadle_"));
    declared.sort_unstable();
    exported.sort_unstable();
    assert_eq!(exported, declared);
}

#[test]
fn every_call_takes_good_input_and_refuses_bad() {
    let script = r#"
        cc $STRICT -pthread "$HERE/tests/calls.c" $(pkg-config --cflags --libs treadle)
        ./a.out 2>errors
        grep --quiet '^treadle: IndexError' errors"#;
    assert_eq!(shell("calls", script).trim(), env!("CARGO_PKG_VERSION"));
}

#[test]
fn the_manuals_example_runs() {
    let script = r#"
        sed -n '/^```c$/,/^```$/{/^```/!p}' "$HERE/../../docs/rust-and-c.md" >scale.c
        cc $STRICT scale.c $(pkg-config --cflags --libs treadle)
        ./a.out"#;
    assert_eq!(shell("manual", script), "2 4 6\n");
}

#[test]
fn the_example_runs_and_valgrind_finds_nothing() {
    let script = r#"
        cp "$HERE"/../../examples/{tour.c,heat.py} .
        cc -std=c99 $STRICT tour.c $(pkg-config --cflags --libs treadle)
        ./a.out | tee plain
        cat papi_hl_output/*
        valgrind --quiet --error-exitcode=1 --leak-check=full --show-leak-kinds=definite \
            --errors-for-leak-kinds=definite --suppressions=../share/treadle/valgrind.supp \
            ./a.out | tail -n +2 | diff - <(tail -n +2 plain)"#;
    let output = shell("tour", script);
    // Each of 31 by 31 cells has three sums and a product in each of 10 steps, and no heat reaches the edge.
    for expected in ["flops: 38440\n", "total: 1\n", "IndexError", "heat.py:10", "\"steps\""] {
        assert!(output.contains(expected), "no {expected:?} in {output}");
    }
}
