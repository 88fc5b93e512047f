//! The values of a function's variables on one path. Every branch copies them and every join compares them,
//! so they are kept in chunks, which copies share until they write.

use std::ops::{Index, IndexMut};
use std::rc::Rc;

use crate::value::Value;

const CHUNK: usize = 64;

/// Every chunk but the last is full.
#[derive(Clone, Default)]
pub(crate) struct Variables(Vec<Rc<Vec<Value>>>);

impl Variables {
    pub(crate) fn unbound(length: usize) -> Self {
        let full = Rc::new(vec![Value::UNBOUND; CHUNK]);
        let mut variables = Self(vec![full; length / CHUNK]);
        (0..length % CHUNK).for_each(|_| variables.push(Value::UNBOUND));
        variables
    }

    pub(crate) fn len(&self) -> usize {
        self.0.last().map_or(0, |last| (self.0.len() - 1) * CHUNK + last.len())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Value> {
        self.0.iter().flat_map(|chunk| chunk.iter())
    }

    pub(crate) fn push(&mut self, value: Value) {
        match self.0.last_mut().filter(|last| last.len() < CHUNK) {
            Some(last) => Rc::make_mut(last).push(value),
            None => self.0.push(Rc::new(vec![value])),
        }
    }

    pub(crate) fn pop(&mut self) -> Option<Value> {
        let value = Rc::make_mut(self.0.last_mut()?).pop();
        self.0.pop_if(|last| last.is_empty());
        value
    }

    pub(crate) fn truncate(&mut self, length: usize) {
        (length..self.len()).for_each(|_| drop(self.pop()));
    }

    /// The slots whose values `earlier` does not have.
    pub(crate) fn changed_since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(move |(number, chunk)| {
            let old = earlier.0.get(number);
            let suspects = if old.is_some_and(|old| Rc::ptr_eq(old, chunk)) { 0 } else { chunk.len() };
            let differs = move |&place: &usize| old.and_then(|old| old.get(place)) != Some(&chunk[place]);
            (0..suspects).filter(differs).map(move |place| number * CHUNK + place)
        })
    }

    /// The values in these slots.
    pub(crate) fn pick(&self, slots: &[usize]) -> Self {
        slots.iter().map(|&slot| self[slot].clone()).collect()
    }
}

impl FromIterator<Value> for Variables {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        let mut variables = Self::default();
        values.into_iter().for_each(|value| variables.push(value));
        variables
    }
}

impl Index<usize> for Variables {
    type Output = Value;

    fn index(&self, slot: usize) -> &Value {
        &self.0[slot / CHUNK][slot % CHUNK]
    }
}

impl IndexMut<usize> for Variables {
    fn index_mut(&mut self, slot: usize) -> &mut Value {
        &mut Rc::make_mut(&mut self.0[slot / CHUNK])[slot % CHUNK]
    }
}
