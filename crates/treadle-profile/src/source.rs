//! The lines of the functions that a kernel is made of, cut into pieces to colour.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, PySourceType, Stmt};
use ruff_text_size::{Ranged, TextRange};
use treadle_ir::{Kernel, Source};

/// By file, and then by the number of the line.
pub(crate) type Text = BTreeMap<Arc<str>, BTreeMap<u32, Vec<Piece>>>;

#[derive(Clone, Debug)]
pub(crate) struct Piece {
    /// Empty for plain text.
    pub class: &'static str,
    pub text: String,
}

/// Adds the whole of each function that has given `kernel` an instruction, if it is in one of `wanted`.
pub(crate) fn add_functions(text: &mut Text, kernel: &Kernel, wanted: &[Source]) {
    let mut places = BTreeMap::<_, BTreeSet<u32>>::new();
    for function in kernel.module.functions.values() {
        function.walk(function.body, &mut |inst| {
            let span = function[inst].span;
            if span.start < span.end {
                places.entry(span.source).or_default().insert(span.start);
            }
        });
    }
    for (id, offsets) in places {
        let source = &kernel.module.sources[id];
        if wanted.contains(source) {
            text.entry(source.file.clone()).or_default().extend(lines_around(source, &offsets));
        }
    }
}

/// The lines of the innermost function around each offset.
fn lines_around(source: &Source, offsets: &BTreeSet<u32>) -> Vec<(u32, Vec<Piece>)> {
    let parsed = ruff_python_parser::parse_unchecked_source(&source.text, PySourceType::Python);
    let mut functions = Functions(Vec::new());
    functions.visit_body(parsed.suite());
    let around = |&offset: &u32| functions.0.iter().rfind(|function| function.contains(offset.into()));
    let shown: BTreeSet<_> = offsets.iter().filter_map(around).map(|it| (it.start(), it.end())).collect();
    let coloured =
        parsed.tokens().iter().filter_map(|token| Some((token.range().into(), class(token.kind())?)));
    let coloured: Vec<_> = coloured.collect();

    let (mut lines, mut start) = (Vec::new(), 0);
    for (number, line) in (source.first_line..).zip(source.text.split('\n')) {
        let end = start + line.len();
        if shown.iter().any(|&(first, last)| usize::from(first) <= end && start < usize::from(last)) {
            lines.push((number, pieces(&source.text, start..end, &coloured)));
        }
        start = end + 1;
    }
    lines
}

fn pieces(text: &str, line: Range<usize>, coloured: &[(Range<usize>, &'static str)]) -> Vec<Piece> {
    let (mut pieces, mut done) = (Vec::new(), line.start);
    let mut cut = |class, end: usize| {
        if done < end {
            pieces.push(Piece { class, text: text[done..end].to_owned() });
            done = end;
        }
    };
    let first = coloured.partition_point(|(token, _)| token.end <= line.start);
    for (token, class) in coloured[first..].iter().take_while(|(token, _)| token.start < line.end) {
        cut("", token.start);
        cut(class, token.end.min(line.end));
    }
    cut("", line.end);
    pieces
}

fn class(kind: TokenKind) -> Option<&'static str> {
    use TokenKind::{Comment, Complex, FStringEnd, FStringMiddle, FStringStart, Float, Int, String};
    match kind {
        Comment => Some("comment"),
        Int | Float | Complex => Some("number"),
        String | FStringStart | FStringMiddle | FStringEnd => Some("string"),
        _ => kind.is_non_soft_keyword().then_some("keyword"),
    }
}

/// Each `def` without its decorators, and each lambda. One that is nested comes after the one around it.
struct Functions(Vec<TextRange>);

impl<'a> Visitor<'a> for Functions {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        if let Stmt::FunctionDef(function) = statement {
            self.0.push(TextRange::new(function.name.start(), function.end()));
        }
        walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        if let Expr::Lambda(lambda) = expression {
            self.0.push(lambda.range());
        }
        walk_expr(self, expression);
    }
}
