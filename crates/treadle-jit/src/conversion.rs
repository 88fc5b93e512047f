//! Fits the arguments of a launch to a declared signature.

use treadle_front::{Layout, Number};
use treadle_ir::{Constant, Scalar};

use crate::arguments::Words;
use crate::{Arguments, Error, Token};

/// How far `actual` is from `declared`, if it converts at all. One lossy conversion outweighs any
/// number of safe ones.
pub(crate) fn distance(actual: &[Token], declared: &[Token]) -> Option<u64> {
    if actual.len() != declared.len() {
        return None;
    }
    actual.iter().zip(declared).map(|(&from, &to)| token_distance(from, to)).sum()
}

const SAFE: u64 = 1;
const NEW_KIND: u64 = 1 << 8;
const LOSSY: u64 = 1 << 16;
const TRUNCATING: u64 = 1 << 32;

fn token_distance(from: Token, to: Token) -> Option<u64> {
    match (from, to) {
        _ if from == to => Some(0),
        (Token::Array(from), Token::Array(to)) => {
            let layout = to.layout == from.layout || to.layout == Layout::Any;
            let access = from.writable || !to.writable;
            (from.element == to.element && from.rank == to.rank && layout && access).then_some(SAFE)
        }
        (Token::Number(from), Token::Number(to)) => match (from, to) {
            (Number::Real(from), Number::Real(to)) | (Number::Complex(from), Number::Complex(to)) => {
                Some(scalar_distance(from, to))
            }
            (Number::Real(from), Number::Complex(to)) => Some(scalar_distance(from, to) + NEW_KIND),
            (Number::Complex(_), Number::Real(_)) => None,
        },
        _ => None,
    }
}

fn scalar_distance(from: Scalar, to: Scalar) -> u64 {
    let unless_narrower = |cost| if to.bits() >= from.bits() { cost } else { cost + LOSSY };
    match (from.is_float(), to.is_float()) {
        (true, true) => unless_narrower(SAFE),
        (false, true) => unless_narrower(NEW_KIND),
        (true, false) => TRUNCATING,
        (false, false) if to.limits().0 <= from.limits().0 && from.limits().1 <= to.limits().1 => SAFE,
        (false, false) => LOSSY,
    }
}

/// Gives `arguments` the `declared` types, which are at some [`distance`] from theirs. The work-item,
/// which comes first, stays as it is and is not among the `declared`.
pub(crate) fn convert(arguments: &mut Arguments, declared: &[Token]) -> Result<(), Error> {
    let mut converted = Words::new();
    let mut words = arguments.words.iter().copied();
    for (actual, &declared) in arguments.tokens[1..].iter_mut().zip(declared) {
        match (*actual, declared) {
            (Token::Array(array), _) => {
                converted.extend(words.by_ref().take(1 + 2 * usize::from(array.rank)))
            }
            (Token::Number(from), Token::Number(to)) => {
                for word in words.by_ref().take(from.width()).chain([0]).take(to.width()) {
                    converted.push(convert_number(Constant::from_bits(from.part(), word), to.part())?.bits());
                }
            }
            _ => {}
        }
        *actual = declared;
    }
    arguments.words = converted;
    Ok(())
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
