//! Python's objects as sequences and values.

use numpy::PyUntypedArray;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyRange, PyTuple, PyType};
use smallvec::SmallVec;
use treadle_algorithms::{Array, Memory, Sequence, Term};
use treadle_jit::Value;
use treadle_runtime::Device;

use crate::errors::{TypingError, to_exception};
use crate::names::kind;
use crate::values::{MAX_DEPTH, Refusal, as_plain_array, items, plain_array, unwrap, value};

pub(super) enum Argument {
    Missing,
    Sequence(Sequence),
    Term(Term),
    Integer(i64),
}

/// What an algorithm can take.
pub(super) trait Parameter<'a>: Sized {
    fn of(argument: &'a Argument) -> Option<Self>;
}

impl<'a> Parameter<'a> for &'a Sequence {
    fn of(argument: &'a Argument) -> Option<Self> {
        if let Argument::Sequence(sequence) = argument { Some(sequence) } else { None }
    }
}

impl<'a> Parameter<'a> for &'a Term {
    fn of(argument: &'a Argument) -> Option<Self> {
        if let Argument::Term(term) = argument { Some(term) } else { None }
    }
}

impl Parameter<'_> for i64 {
    fn of(argument: &Argument) -> Option<Self> {
        if let Argument::Integer(integer) = argument { Some(*integer) } else { None }
    }
}

impl<'a, T: Parameter<'a>> Parameter<'a> for Option<T> {
    fn of(argument: &'a Argument) -> Option<Self> {
        if let Argument::Missing = argument { Some(None) } else { T::of(argument).map(Some) }
    }
}

impl Argument {
    pub(super) fn get<'a, T: Parameter<'a>>(&'a self) -> Option<T> {
        T::of(self)
    }

    pub(super) fn term(&self) -> Option<&Term> {
        self.get().or_else(|| self.get().map(Sequence::source))
    }
}

/// Its terms hold addresses, so they must not be used after it has gone.
#[derive(Default)]
pub(super) struct Reader<'py> {
    pub held: SmallVec<[Bound<'py, PyAny>; 8]>,
    has_host_sequence: bool,
    has_placed_sequence: bool,
    depth: u32,
}

impl<'py> Reader<'py> {
    /// `kind` is `s` for a sequence, `f` for an operator, `v` for a value, `e` for a value or else a sequence,
    /// and `n` for an integer. A capital letter allows `None` too, which leaves `place` as it is.
    #[inline(always)]
    pub(super) fn read(
        &mut self,
        kind: u8,
        object: &Bound<'py, PyAny>,
        place: &mut Argument,
    ) -> PyResult<()> {
        // Most arguments are one of the first two, and these routes are the quicker for having no result to move.
        if kind.is_ascii_uppercase() && object.is_none() {
            return Ok(());
        }
        match as_plain_array(object).filter(|_| kind == b's').and_then(|_| self.vector(object)) {
            Some(array) => (*place, self.has_host_sequence) = (Argument::Sequence(array.into()), true),
            None => *place = self.argument(kind, object)?,
        }
        Ok(())
    }

    #[inline]
    fn argument(&mut self, kind: u8, object: &Bound<'py, PyAny>) -> PyResult<Argument> {
        Ok(match kind.to_ascii_lowercase() {
            b'f' => Argument::Term(self.operator(object)?),
            b'v' => Argument::Term(self.value(object)?),
            b'e' if is_value(object) => Argument::Term(self.value(object)?),
            b'n' => Argument::Integer(object.extract()?),
            _ => Argument::Sequence(self.sequence(object)?),
        })
    }

    /// Whether results are `treadle.Array`s.
    pub(super) fn keeps_on_device(&self, device: Device) -> bool {
        self.has_placed_sequence || !(self.has_host_sequence || device.is_host())
    }

    pub(super) fn out(&mut self, object: &Bound<'py, PyAny>) -> PyResult<Sequence> {
        if let Ok(tuple) = object.cast::<PyTuple>() {
            return self.zipped(tuple, Self::out);
        }
        let refuse = || {
            PyTypeError::new_err(format!("`out` must be an array or a tuple of them, not {}", kind(object)))
        };
        self.stored(object)?.ok_or_else(refuse)
    }

    fn sequence(&mut self, object: &Bound<'py, PyAny>) -> PyResult<Sequence> {
        static LAZY: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let py = object.py();
        if object.get_type().is(LAZY.import(py, "treadle.algorithms._sequences", "Lazy")?) {
            return self.nested(|this| this.lazy(object));
        }
        if object.is_instance_of::<PyList>() || object.is_instance_of::<PyRange>() {
            return self.sequence(&py.import("numpy")?.call_method1("asarray", (object,))?);
        }
        self.stored(object)?.ok_or_else(|| {
            let hint = if object.is_instance_of::<PyTuple>() { "; join several with `zipped`" } else { "" };
            PyTypeError::new_err(format!(
                "a sequence must be an array or a lazy one, not {}{hint}",
                kind(object)
            ))
        })
    }

    fn lazy(&mut self, object: &Bound<'py, PyAny>) -> PyResult<Sequence> {
        let py = object.py();
        let operands = object.getattr(intern!(py, "_operands"))?.cast_into::<PyTuple>()?;
        let item = |position| operands.get_item(position);
        let made = match object.getattr(intern!(py, "_kind"))?.extract()? {
            "counting" => {
                Sequence::counting(item(0)?.extract()?, &self.value(&item(1)?)?, &self.value(&item(2)?)?)
            }
            "constant" => Sequence::constant(&self.value(&item(0)?)?, item(1)?.extract()?),
            "transformed" => Ok(self.sequence(&item(0)?)?.transformed(&self.operator(&item(1)?)?)),
            "permuted" => Ok(self.sequence(&item(0)?)?.permuted(&self.sequence(&item(1)?)?)),
            "reversed" => Ok(self.sequence(&item(0)?)?.reversed()),
            _ => Ok(self.zipped(&operands, Self::sequence)?),
        };
        made.map_err(|error| to_exception(py, error))
    }

    fn zipped(
        &mut self,
        tuple: &Bound<'py, PyTuple>,
        read: fn(&mut Self, &Bound<'py, PyAny>) -> PyResult<Sequence>,
    ) -> PyResult<Sequence> {
        let parts: Vec<_> = self.nested(|this| tuple.iter().map(|item| read(this, &item)).collect())?;
        Sequence::zipped(&Vec::from_iter(&parts)).map_err(|error| to_exception(tuple.py(), error))
    }

    /// `None` if it is no array.
    fn stored(&mut self, object: &Bound<'py, PyAny>) -> PyResult<Option<Sequence>> {
        let object = unwrap(object.clone())?;
        let Some(Value::Array { ty, .. }) = value(&object).map_err(refused)? else { return Ok(None) };
        if ty.rank != 1 {
            return Err(PyValueError::new_err(format!("a sequence must have 1 dimension, not {}", ty.rank)));
        }
        let is_host = object.is_instance_of::<PyUntypedArray>();
        *if is_host { &mut self.has_host_sequence } else { &mut self.has_placed_sequence } = true;
        let refuse =
            || TypingError::new_err("a sequence cannot hold records; join their fields with `zipped`");
        Ok(Some(self.vector(&object).ok_or_else(refuse)?.into()))
    }

    /// `None` unless it is a vector of numbers.
    #[inline(always)]
    #[expect(unsafe_code, reason = "the array is lent by address")]
    pub(super) fn vector(&mut self, object: &Bound<'py, PyAny>) -> Option<Array> {
        let found = match as_plain_array(object) {
            Some(array) => plain_array(array).ok()?,
            None => value(object).ok()??,
        };
        let Value::Array { ty, address, extents: &[length], strides: &[stride], placement } = found else {
            return None;
        };
        let memory = placement.map_or(Memory::Lent, |it| Memory::Placed(it.buffer.clone(), it.device));
        let number = ty.element.number()?;
        self.held.push(object.clone());
        // SAFETY: these are the elements of an array that is now held.
        Some(unsafe {
            Array::new(number, address as u64, (length as i64, stride as i64), ty.writable, memory)
        })
    }

    /// A number, or a tuple of values.
    fn value(&mut self, object: &Bound<'py, PyAny>) -> PyResult<Term> {
        if object.is_instance_of::<PyTuple>() {
            let items = items(object, 0).map_err(refused)?;
            return self.nested(|this| items.map(|item| this.value(&item)).collect());
        }
        match value(object).map_err(refused)? {
            Some(Value::Array { ty, .. }) if ty.rank == 0 && !ty.is_record() => {
                self.value(&object.get_item(())?)
            }
            found => found.and_then(Term::number).ok_or_else(|| {
                PyTypeError::new_err(format!(
                    "a value must be a number or a tuple of them, not {}",
                    kind(object)
                ))
            }),
        }
    }

    /// Everything that walks a term recurses.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> PyResult<T>) -> PyResult<T> {
        if self.depth >= MAX_DEPTH {
            return Err(PyValueError::new_err(format!(
                "sequences and operators may be nested only {MAX_DEPTH} deep"
            )));
        }
        self.depth += 1;
        let outcome = read(self);
        self.depth -= 1;
        outcome
    }
}

fn is_value(object: &Bound<'_, PyAny>) -> bool {
    match value(object) {
        Ok(Some(Value::Array { ty, .. })) => ty.rank == 0,
        found => matches!(found, Ok(Some(_))),
    }
}

pub(super) fn refused(Refusal(what): Refusal) -> PyErr {
    TypingError::new_err(format!("an algorithm cannot take {what}"))
}
