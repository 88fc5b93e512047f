//! Mutants of a valid text compile or are refused. With no Python in front, they include all that its compiler
//! would have stopped. `MUTANTS=100000` tries more.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use treadle_front::{
    Call, Diagnostic, DiagnosticKind, Target, compile_cuda_kernel, compile_function, compile_kernel,
};
use treadle_ir::verify;
use treadle_text::{Checks, Module, TextHost};

const SEED: &str = include_str!("seed.txt");
const ODDITIES: &str = "return|yield|await |async |break|continue|pass|global |nonlocal |del |lambda|class |import |\
    None|...|*|**|:=|->|\\|\t|\r|\u{c}|\0|\u{feff}|é|'|\"\"\"|#|;|%|!|?|0|-1|64|1e999|18446744073709551616|()|[]|/,|*,";

/// Words, runs of spaces and single signs.
fn tokens(text: &str) -> Vec<&str> {
    let class = |byte: u8| (byte.is_ascii_alphanumeric() || byte == b'_', byte == b' ');
    let are_joined = |&x: &u8, &y: &u8| class(x) == class(y) && class(x) != (false, false);
    text.as_bytes().chunk_by(are_joined).map(|token| str::from_utf8(token).unwrap()).collect()
}

fn mutant(edits: &[(u8, Index, Index)]) -> String {
    let (seed, lines) = (tokens(SEED), Vec::from_iter(SEED.split_inclusive('\n')));
    let (mut text, oddities) = (seed.clone(), Vec::from_iter(ODDITIES.split('|')));
    let is_word = |token: &str| token.starts_with(|first: char| first.is_alphanumeric());
    for (kind, place, other) in edits {
        let start = place.index(text.len());
        let next = |is_wanted: &dyn Fn(&str) -> bool| {
            (start..text.len()).find(|&at| is_wanted(text[at])).unwrap_or(start)
        };
        let (word, line_end) = (next(&is_word), next(&|token| token == "\n"));
        match kind {
            0 => text[start] = "",
            1 => text[start] = *other.get(&seed),
            2 => text.insert(word, *other.get(&oddities)),
            3 => text[word] = *other.get(&oddities),
            4 => text.insert(line_end + 1, *other.get(&lines)),
            5 => drop(text.splice(line_end..line_end, ["; ", other.get(&lines).trim()])),
            _ => {
                text[word] = *other.get(&Vec::from_iter(seed.iter().copied().filter(|token| is_word(token))))
            }
        }
    }
    text.concat()
}

/// What is wrong with the text, and with each of its functions.
fn diagnostics(text: &str) -> Vec<Diagnostic> {
    let module = match Module::parse("seed.py", text, Checks::Always) {
        Ok(module) => module,
        Err(diagnostic) => return vec![diagnostic],
    };
    let compile = |name: &str| {
        let entry = module.function(name)?;
        let ((mut host, function), arguments) =
            (TextHost::for_entry(&entry), &entry.signatures().first()?.arguments);
        let compiled = match name {
            "groups" => compile_kernel(&mut host, function, arguments, Target::Cpu),
            "threads" => compile_cuda_kernel(&mut host, function, arguments, Target::Cpu),
            _ => compile_function(
                &mut host,
                Call { function, arguments, keywords: &[], result: None },
                Target::Cpu,
            )
            .map(|compiled| compiled.routine),
        };
        let module = compiled.map(|compiled| compiled.kernel.module);
        module
            .map(|module| module.functions.values().for_each(|function| verify(&module, function).unwrap()))
            .err()
    };
    ["groups", "threads", "loops", "containers"].into_iter().filter_map(compile).collect()
}

#[test]
fn the_seed_is_valid() {
    assert_eq!(diagnostics(SEED).first().map(Diagnostic::to_string), None);
}

proptest! {
    #![proptest_config(Config {
        cases: std::env::var("MUTANTS").map_or(500, |count| count.parse().unwrap()),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]
    #[test]
    fn a_mutant_is_no_internal_error(edits in prop::collection::vec((0..8u8, any::<Index>(), any::<Index>()), 1..3)) {
        let text = mutant(&edits);
        let changed = Vec::from_iter(text.lines().filter(|line| !SEED.lines().any(|other| other == *line)));
        let found = std::panic::catch_unwind(|| diagnostics(&text));
        prop_assert!(found.is_ok(), "a panic at {changed:?}");
        for diagnostic in found.unwrap() {
            let shown = diagnostic.to_string();
            prop_assert!(diagnostic.kind != DiagnosticKind::Internal, "{shown} at {changed:?}");
        }
    }
}
