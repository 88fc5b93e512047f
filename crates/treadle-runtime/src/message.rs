//! Fills the holes of a message, writing numbers as Python does.

use treadle_ir::{Constant, Message, Piece, Scalar};

/// The text, and the words that were left over.
pub(crate) fn fill<'a>(message: &Message, words: &'a [u64]) -> (String, &'a [u64]) {
    let mut words = words.iter();
    let mut next = |scalar| Constant::from_bits(scalar, words.next().copied().unwrap_or_default());
    let text = message.pieces.iter().map(|piece| match *piece {
        Piece::Text(ref text) => text.clone(),
        Piece::Number(scalar) => number(next(scalar)),
        Piece::Complex(scalar) => complex(next(scalar), next(scalar)),
    });
    (text.collect(), words.as_slice())
}

pub(crate) fn number(constant: Constant) -> String {
    match (constant.scalar(), constant.as_int()) {
        (Scalar::Bool, truth) => if truth == Some(0) { "False" } else { "True" }.into(),
        (_, Some(integer)) => integer.to_string(),
        (_, None) => {
            let text = float(constant);
            if text.contains(['.', 'e', 'n']) { text } else { text + ".0" }
        }
    }
}

/// The shortest digits that read back as the same number, with no `.0`.
fn float(constant: Constant) -> String {
    let value = constant.as_float().unwrap_or_default();
    let (plain, scientific, limit) = match constant.scalar() {
        Scalar::F32 => (format!("{}", value as f32), format!("{:e}", value as f32), 1e6),
        _ => (format!("{value}"), format!("{value:e}"), 1e16),
    };
    match scientific.split_once('e') {
        None => plain.to_lowercase(),
        Some(_) if value == 0.0 || (1e-4..limit).contains(&value.abs()) => plain,
        Some((digits, exponent)) => format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default()),
    }
}

fn complex(real: Constant, imaginary: Constant) -> String {
    let imaginary = float(imaginary);
    let sign = if imaginary.starts_with('-') { "" } else { "+" };
    if real.bits() == 0 { format!("{imaginary}j") } else { format!("({}{sign}{imaginary}j)", float(real)) }
}
