//! The `raise` statements of a routine, whose arguments reach the host as values and not as one text.

use crate::{Handle, Number};

/// The fault's message is only the numbers in the arguments, in order, with a space after each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Raise {
    /// A built-in class has none.
    pub class: Option<Handle>,
    pub arguments: Vec<Thrown>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Thrown {
    None,
    Number(Number),
    /// `None` stands for a number.
    Text(Vec<Option<String>>),
    Tuple(Vec<Thrown>),
}
