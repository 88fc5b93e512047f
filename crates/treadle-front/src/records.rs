//! NumPy's structured types.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Element;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordType {
    pub bytes: u32,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: Arc<str>,
    /// In bytes. It need not be aligned.
    pub offset: u32,
    pub element: Element,
    /// The extents of a nested array in C order; none for a single element.
    pub shape: Vec<u32>,
}

/// A [`RecordType`] by number, so that the types of arrays stay small. Equal types have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordId(u32);

fn known_records() -> MutexGuard<'static, Vec<Arc<RecordType>>> {
    static KNOWN: Mutex<Vec<Arc<RecordType>>> = Mutex::new(Vec::new());
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

impl RecordId {
    pub fn new(record: RecordType) -> Self {
        let mut known = known_records();
        let position = known.iter().position(|known| **known == record).unwrap_or_else(|| {
            known.push(Arc::new(record));
            known.len() - 1
        });
        Self(position as u32)
    }

    pub fn get(self) -> Arc<RecordType> {
        known_records()[self.0 as usize].clone()
    }
}

impl fmt::Display for RecordId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |Field { name, element, shape, .. }: &Field| match shape[..] {
            [] => format!("{name}: {element}"),
            _ => format!("{name}: {element}{shape:?}"),
        };
        write!(f, "Record({})", self.get().fields.iter().map(describe).collect::<Vec<_>>().join(", "))
    }
}
