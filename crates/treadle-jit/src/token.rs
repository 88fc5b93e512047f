//! Types spelt as tokens, which a launch can compare with no allocation.

use std::slice::from_ref;

use treadle_front::{ArrayType, Element, Number, Object, Type};

/// A piece of a type, in prefix order. Lists of types are equal if their tokens are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Token {
    None,
    Number(Number),
    Array(ArrayType),
    Local(ArrayType),
    Tuple(usize),
    /// The class of the tuple that comes next.
    NamedTuple(usize),
    /// The class of the member whose value comes next.
    Member(usize),
    /// A string of this many bytes, which come next.
    Str(usize),
    Byte(u8),
    Item(u8),
    NdItem(u8),
    Group(u8),
    NumberClass(Number),
    DType(Element),
    Function(usize),
    /// A list, the type of whose items is in this many tokens.
    List(usize),
    Set,
    /// The next argument is given by keyword, for the parameter with this number.
    Keyword(usize),
}

impl Token {
    /// As `==`, with no call for the commonest kinds.
    #[inline(always)]
    pub(crate) fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Array(x), Self::Array(y))
                if let (Element::Number(Number::Real(a)), Element::Number(Number::Real(b))) =
                    (x.element, y.element) =>
            {
                (a, x.rank, x.layout, x.writable) == (b, y.rank, y.layout, y.writable)
            }
            (Self::Number(Number::Real(x)), Self::Number(Number::Real(y))) => x == y,
            _ => self == other,
        }
    }
}

pub(crate) fn next_type(
    tokens: &mut impl Iterator<Item = Token>,
    object: &dyn Fn(usize) -> Object,
) -> Option<Type> {
    Some(match tokens.next()? {
        Token::None => Type::None,
        Token::Number(number) => Type::Number(number),
        Token::Array(array) => Type::Array(array),
        Token::Tuple(length) => Type::Tuple((0..length).map_while(|_| next_type(tokens, object)).collect()),
        Token::Local(array) => Type::LocalAccessor(array),
        Token::NamedTuple(identity) => match (object(identity), next_type(tokens, object)?) {
            (Object::NamedTupleClass { class, name, fields }, Type::Tuple(items)) => {
                Type::NamedTuple { class, name, fields: fields.into_iter().zip(items).collect() }
            }
            other => unreachable!("{other:?} is not a class and its tuple"),
        },
        Token::Member(identity) => match object(identity) {
            Object::Member(class, _) => Type::Member(class, next_type(tokens, object)?.into()),
            other => unreachable!("{other:?} is not of an enum"),
        },
        Token::Str(length) => {
            let byte = |token| if let Token::Byte(byte) = token { Some(byte) } else { None };
            let bytes: Vec<u8> = tokens.take(length).filter_map(byte).collect();
            Type::Str(String::from_utf8_lossy(&bytes).into())
        }
        Token::List(_) => Type::List(next_type(tokens, object)?.into()),
        Token::Set => Type::Set(next_type(tokens, object)?.into()),
        Token::Keyword(_) => next_type(tokens, object)?,
        Token::Byte(_) => unreachable!("a string takes its own bytes"),
        Token::Item(rank) => Type::Item(rank),
        Token::NdItem(rank) => Type::NdItem(rank),
        Token::Group(rank) => Type::Group(rank),
        Token::NumberClass(number) => Type::NumberClass(number),
        Token::DType(element) => Type::DType(element),
        Token::Function(identity) => match object(identity) {
            Object::Function(handle) => Type::Function(handle),
            other => unreachable!("{other:?} is not a function"),
        },
    })
}

/// Each token alone, but for a list with those of its items, which have no words of their own.
pub(crate) fn runs(mut tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    std::iter::from_fn(move || {
        let inner = if let Token::List(length) = tokens.first()? { *length } else { 0 };
        tokens.split_off(..=inner)
    })
}

/// How deep tuples and lists lie in each other.
pub(crate) fn levels(tokens: &[Token]) -> usize {
    // How many items each open one still has.
    let (mut open, mut deepest) = (Vec::<usize>::new(), 0);
    for token in tokens {
        let items = match *token {
            Token::NamedTuple(_) | Token::Member(_) | Token::Byte(_) | Token::Keyword(_) => continue,
            Token::Tuple(length) => length,
            Token::List(_) | Token::Set => 1,
            _ => 0,
        };
        open.last_mut().into_iter().for_each(|left| *left -= 1);
        open.push(items);
        deepest = deepest.max(open.len() - 1);
        while open.pop_if(|left| *left == 0).is_some() {}
    }
    deepest
}

/// The tokens of the types in a signature.
pub(crate) fn spell(types: &[Type]) -> Vec<Token> {
    let spell_one = |ty: &Type| match ty {
        Type::None | Type::Opaque(_) => vec![Token::None],
        Type::Number(number) => vec![Token::Number(*number)],
        Type::Array(array) => vec![Token::Array(*array)],
        Type::Tuple(items) => [vec![Token::Tuple(items.len())], spell(items)].concat(),
        Type::Item(rank) => vec![Token::Item(*rank)],
        Type::NdItem(rank) => vec![Token::NdItem(*rank)],
        Type::Group(rank) => vec![Token::Group(*rank)],
        Type::LocalAccessor(array) => vec![Token::Local(*array)],
        Type::Optional(ty) => spell(from_ref(ty)),
        Type::List(item) => {
            let item = spell(from_ref(item));
            [vec![Token::List(item.len())], item].concat()
        }
        Type::Set(item) => [vec![Token::Set], spell(from_ref(item))].concat(),
        _ => unreachable!("no signature can name {ty}"),
    };
    types.iter().flat_map(spell_one).collect()
}
