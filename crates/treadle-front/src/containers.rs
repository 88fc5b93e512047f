//! The types of lists and sets.
//!
//! Either is one buffer: a header of [`HEADER_WORDS`] words, which are its length, its capacity, the buffer of
//! its items, and two that only a set uses. A list's numbers lie as in an array. Any other item has a word for
//! each of its parts, and in a set each item follows a word that says whether its place is in use.

use std::rc::Rc;

use treadle_ir::{Contents, Scalar};

use crate::lessons::Site;
use crate::promotion::Promotion;
use crate::value::Ty;
use crate::{Number, Type};

pub(crate) const HEADER_WORDS: u32 = 5;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Container {
    pub kind: Kind,
    /// [`Ty::Unbound`] if nothing is ever put in.
    pub item: Ty,
    /// Where it was made. While that function is being walked, the type of its items can still widen.
    pub origin: Option<Site>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    List,
    Set,
}

impl From<Container> for Ty {
    fn from(container: Container) -> Self {
        Self::Container(Rc::new(container))
    }
}

impl Container {
    pub(crate) fn declared(kind: Kind, item: &Type) -> Self {
        Self { kind, item: if *item == Type::None { Ty::Unbound } else { item.into() }, origin: None }
    }

    pub(crate) fn public(&self) -> Type {
        let item = Box::new(if self.item == Ty::Unbound { Type::None } else { self.item.public() });
        if self.kind == Kind::List { Type::List(item) } else { Type::Set(item) }
    }

    /// The type of a variable that holds either, if their items are alike or can be made so.
    pub(crate) fn join(&self, other: &Self) -> Option<Self> {
        let item = join_items(&self.item, &other.item).filter(|_| self.kind == other.kind)?;
        let can_hold = |it: &Self| it.origin.is_some() || are_alike(&it.item, &item);
        (can_hold(self) && can_hold(other)).then(|| Self {
            kind: self.kind,
            item,
            origin: self.origin.or(other.origin),
        })
    }

    /// The type of the items, if they lie as in an array.
    pub(crate) fn number(&self) -> Option<Number> {
        self.item.number().filter(|_| self.kind == Kind::List)
    }

    /// Where each part of an item is, from the start of its place.
    pub(crate) fn offsets(&self) -> impl Iterator<Item = (u32, Scalar)> + use<> {
        let (first, step) =
            (8 * u32::from(self.kind == Kind::Set), self.number().map_or(8, |it| it.part().bytes()));
        (0..).map(move |part| first + part * step).zip(self.item.scalars())
    }

    pub(crate) fn item_bytes(&self) -> u32 {
        let words = self.item.width() as u32 + u32::from(self.kind == Kind::Set);
        self.number().map_or(8 * words.max(1), Number::bytes)
    }

    pub(crate) fn contents(&self) -> Contents {
        match self.kind {
            _ if self.item.scalars().contains(&Scalar::Ptr) => Contents::Buffers,
            Kind::List => Contents::Unspecified,
            Kind::Set => Contents::Zeros,
        }
    }
}

pub(crate) fn join_items(x: &Ty, y: &Ty) -> Option<Ty> {
    match (x, y) {
        (Ty::Unbound, ty) | (ty, Ty::Unbound) => Some(ty.clone()),
        _ => Promotion::Numba.join_values(x, y),
    }
}

/// Whether two types differ only in where their containers were made.
pub(crate) fn are_alike(x: &Ty, y: &Ty) -> bool {
    match (x, y) {
        (Ty::Container(x), Ty::Container(y)) => x.kind == y.kind && are_alike(&x.item, &y.item),
        (Ty::Group(group, xs), Ty::Group(other, ys)) => {
            group == other && xs.len() == ys.len() && xs.iter().zip(ys.iter()).all(|(x, y)| are_alike(x, y))
        }
        (Ty::Optional(x), Ty::Optional(y)) => are_alike(x, y),
        _ => x == y,
    }
}

/// How deep containers and tuples lie in one another.
pub(crate) fn depth(ty: &Ty) -> usize {
    match ty {
        Ty::Container(container) => 1 + depth(&container.item),
        Ty::Group(_, items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Ty::Optional(ty) => depth(ty),
        _ => 0,
    }
}
