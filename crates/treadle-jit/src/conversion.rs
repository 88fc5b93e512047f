//! Fits the arguments of a launch to a declared signature.

use half::f16;
use treadle_front::Number;
use treadle_ir::{Constant, Scalar};

use crate::arguments::Words;
use crate::lists::join;
use crate::token::runs;
use crate::{Arguments, Error, Token};

/// How far `actual` is from `declared`, if it converts at all.
pub(crate) fn distance(actual: &[Token], declared: &[Token]) -> Option<u64> {
    if actual.len() != declared.len() {
        return None;
    }
    let run_distance = |runs: (&[Token], &[Token])| match runs {
        (&[from], &[to]) => token_distance(from, to),
        // A list's items are already in memory.
        (from, to) => (join(from, to)? == to).then_some(u64::from(from != to)),
    };
    runs(actual).zip(runs(declared)).map(run_distance).sum()
}

fn token_distance(from: Token, to: Token) -> Option<u64> {
    match (from, to) {
        (Token::Array(from), Token::Array(to)) => from.conversion_cost(to),
        (Token::Number(from), Token::Number(to)) => from.conversion_cost(to),
        _ => (from == to).then_some(0),
    }
}

/// Gives `arguments` the `declared` types, which are at some [`distance`] from theirs. A work-item,
/// which comes first, stays as it is and is not among the `declared`.
pub(crate) fn convert(arguments: &mut Arguments, declared: &[Token]) -> Result<(), Error> {
    let mut converted = Words::new();
    let mut words = arguments.words.iter().copied();
    let first = arguments.tokens.len() - declared.len();
    for (actual, declared) in runs(&arguments.tokens[first..]).zip(runs(declared)) {
        match (actual[0], declared[0]) {
            (Token::Array(array) | Token::Local(array), _) => {
                converted.extend(words.by_ref().take(1 + 2 * usize::from(array.rank)))
            }
            (Token::Number(from), Token::Number(to)) => {
                for word in words.by_ref().take(from.width()).chain([0]).take(to.width()) {
                    converted.push(convert_word(word, from, to)?);
                }
            }
            (Token::List(_), _) => converted.extend(words.next()),
            _ => {}
        }
    }
    arguments.tokens[first..].copy_from_slice(declared);
    arguments.words = converted;
    Ok(())
}

fn convert_word(word: u64, from: Number, to: Number) -> Result<u64, Error> {
    let value = match from {
        Number::Half => Constant::float(Scalar::F64, f16::from_bits(word as u16).to_f64()),
        _ => Constant::from_bits(from.part(), word),
    };
    if to != Number::Half {
        return Ok(convert_number(value, to.part())?.bits());
    }
    // The conversion reads only the upper half of a float64, so the lower must leave a trace there.
    let bits = convert_number(value, Scalar::F64)?.bits();
    Ok(f16::from_f64_const(f64::from_bits(bits | u64::from(bits as u32 != 0) << 32)).to_bits().into())
}

fn convert_number(value: Constant, to: Scalar) -> Result<Constant, Error> {
    let fits = |integer| !to.is_int() || (to.limits().0..=to.limits().1).contains(&integer);
    let overflow = |value: String| Error::Overflow(format!("{value} does not fit the signature's {to}"));
    match (value.as_int(), value.as_float()) {
        (Some(integer), _) if fits(integer) => Ok(Constant::int(to, integer)),
        (Some(integer), _) => Err(overflow(integer.to_string())),
        (_, Some(float)) if !to.is_int() || (!float.is_nan() && fits(float as i128)) => {
            Ok(Constant::float(to, float))
        }
        (_, float) => Err(overflow(format!("{:?}", float.unwrap_or_default()))),
    }
}
