//! What a compilation read from outside its functions, checked again before every launch.

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use treadle_front::Handle;
use treadle_jit::{Token, Value};

use crate::overloads::Consulted;
use crate::values::{Call, unwrap, value};

#[derive(Default)]
pub(crate) struct Bindings {
    /// By handle.
    pub objects: Vec<Py<PyAny>>,
    /// What the code has built in, or `None` where it relies on a name being unbound.
    constants: Vec<(Place, Option<Py<PyAny>>)>,
    /// For each of those that is an entry of a dictionary, where it was. Looking there is quicker than hashing.
    positions: Vec<Option<isize>>,
    /// By slot: arrays and changing numbers, of which the code has only the type built in.
    captures: Vec<(Place, Token)>,
    /// By slot, the name through which each was first reached.
    capture_names: Vec<String>,
    pub overloads: Consulted,
}

/// Somewhere that an object can be read from.
pub(crate) enum Place {
    /// A global, a builtin or an attribute of a module. Names are interned.
    Entry(Py<PyDict>, Py<PyString>),
    /// Any other attribute, or the contents of a closure's cell.
    Attribute(Py<PyAny>, Py<PyString>),
    /// An item of a tuple or a default, which cannot be rebound.
    Fixed(Py<PyAny>),
}

/// Equal for the same place, while it lives.
pub(crate) type PlaceId = (usize, usize);

impl Place {
    #[inline]
    pub(crate) fn read<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        match self {
            Self::Entry(dict, name) => dict.bind(py).get_item(name),
            Self::Attribute(object, name) => match object.bind(py).getattr(name) {
                Err(error) if error.is_instance_of::<PyException>(py) => Ok(None),
                outcome => outcome.map(Some),
            },
            Self::Fixed(object) => Ok(Some(object.bind(py).clone())),
        }
    }

    pub(crate) fn id(&self) -> PlaceId {
        match self {
            Self::Entry(dict, name) => (dict.as_ptr().addr(), name.as_ptr().addr()),
            Self::Attribute(object, name) => (object.as_ptr().addr(), name.as_ptr().addr()),
            Self::Fixed(object) => (object.as_ptr().addr(), 0),
        }
    }

    fn holder(&self) -> &Py<PyAny> {
        match self {
            Self::Entry(dict, _) => dict.as_any(),
            Self::Attribute(object, _) | Self::Fixed(object) => object,
        }
    }

    fn clone_ref(&self, py: Python<'_>) -> Self {
        match self {
            Self::Entry(dict, name) => Self::Entry(dict.clone_ref(py), name.clone_ref(py)),
            Self::Attribute(object, name) => Self::Attribute(object.clone_ref(py), name.clone_ref(py)),
            Self::Fixed(object) => Self::Fixed(object.clone_ref(py)),
        }
    }

    /// Whether the place still holds `expected`, or a number or string equal to it bit for bit.
    #[inline]
    fn holds(&self, py: Python<'_>, expected: Option<&Py<PyAny>>) -> PyResult<bool> {
        Ok(match (self.read(py)?, expected) {
            (None, None) => true,
            (Some(found), Some(expected)) => found.is(expected) || is_same_value(&found, expected.bind(py)),
            _ => false,
        })
    }
}

/// Whether the first entry from `position` on is this one.
#[inline]
#[expect(unsafe_code, reason = "PyO3 iterates only from the start")]
fn has_entry_at(
    dict: &Bound<'_, PyDict>,
    mut position: isize,
    name: &Py<PyString>,
    object: &Py<PyAny>,
) -> bool {
    let (mut key, mut value) = (std::ptr::null_mut(), std::ptr::null_mut());
    // SAFETY: the dictionary is live, a position past its end gives nothing, and the entry is only compared.
    unsafe { pyo3::ffi::PyDict_Next(dict.as_ptr(), &mut position, &mut key, &mut value) };
    (key, value) == (name.as_ptr(), object.as_ptr())
}

fn is_same_value(a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>) -> bool {
    if let (Ok(a), Ok(b)) = (a.cast_exact::<PyTuple>(), b.cast_exact::<PyTuple>()) {
        let is_flat = |item: &Bound<'_, PyAny>| !item.is_instance_of::<PyTuple>();
        return a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_flat(&a) && is_same_value(&a, &b));
    }
    match (value(a), value(b)) {
        (Ok(Some(a)), Ok(Some(b))) => {
            a == b && matches!(a, Value::Real(_) | Value::Complex(..) | Value::Half(_) | Value::Str(_))
        }
        _ => false,
    }
}

impl Bindings {
    pub(crate) fn object<'py>(&self, py: Python<'py>, handle: Handle) -> &Bound<'py, PyAny> {
        self.objects[handle.0 as usize].bind(py)
    }

    /// Records that the code is right only while `place` holds `object`.
    pub(crate) fn rely_on(&mut self, place: Place, object: Option<&Bound<'_, PyAny>>) {
        let is_known = self.constants.iter().any(|(known, _)| known.id() == place.id());
        if !is_known && !matches!(place, Place::Fixed(_)) {
            let position = match (&place, object) {
                (Place::Entry(dict, name), Some(object)) => {
                    let dict = dict.bind(object.py());
                    // Deleted entries keep their places for a while.
                    (0..2 * dict.len() as isize).find(|&at| has_entry_at(dict, at, name, object.as_unbound()))
                }
                _ => None,
            };
            self.positions.push(position);
            self.constants.push((place, object.map(|object| object.clone().unbind())));
        }
    }

    /// The slot of a hidden argument.
    pub(crate) fn capture(&mut self, place: Place, token: Token) -> u32 {
        let known = self.captures.iter().position(|(known, was)| known.id() == place.id() && *was == token);
        known.unwrap_or_else(|| {
            self.captures.push((place, token));
            self.captures.len() - 1
        }) as u32
    }

    /// Names the captures that have no name yet.
    pub(crate) fn name_captures(&mut self, name: &str) {
        self.capture_names.resize_with(self.captures.len(), || name.to_owned());
    }

    pub(crate) fn name_of_capture(
        &self,
        py: Python<'_>,
        test: &dyn Fn(&Bound<'_, PyAny>) -> bool,
    ) -> Option<&str> {
        let passes = |(place, _): &(Place, Token)| {
            place.read(py).is_ok_and(|object| object.is_some_and(|it| test(&it)))
        };
        Some(self.capture_names.get(self.captures.iter().position(passes)?)?)
    }

    pub(crate) fn captured_place(&self, py: Python<'_>, slot: u32) -> Place {
        self.captures[slot as usize].0.clone_ref(py)
    }

    /// Whether all that the code has built in is still so.
    #[inline]
    pub(crate) fn are_current(&self, py: Python<'_>) -> PyResult<bool> {
        for ((place, expected), position) in self.constants.iter().zip(&self.positions) {
            if let (Place::Entry(dict, name), Some(expected), Some(position)) = (place, expected, position)
                && has_entry_at(dict.bind(py), *position, name, expected)
            {
                continue;
            }
            if !place.holds(py, expected.as_ref())? {
                return Ok(false);
            }
        }
        Ok(self.overloads.are_current())
    }

    pub(crate) fn has_captures(&self) -> bool {
        !self.captures.is_empty()
    }

    /// Adds the hidden arguments of these `slots` to `call`, unless a captured type has changed.
    #[inline]
    pub(crate) fn supply<'py>(&self, py: Python<'py>, slots: &[u32], call: &mut Call<'py>) -> PyResult<bool> {
        if self.captures.is_empty() {
            return Ok(true);
        }
        let first = call.held.len();
        for (place, _) in &self.captures {
            let Some(object) = place.read(py)? else { return Ok(false) };
            call.held.push(unwrap(object)?);
        }
        // Reading a place can run Python code, so types are judged only once all have been read.
        let mut values = smallvec::SmallVec::<[Value<'_>; 4]>::new();
        for (object, (_, token)) in call.held[first..].iter().zip(&self.captures) {
            match value(object) {
                Ok(Some(value)) if value.token() == *token => values.push(value),
                _ => return Ok(false),
            }
        }
        for &slot in slots {
            call.arguments.push_hidden(&values[slot as usize]);
        }
        Ok(true)
    }

    /// The places whose numbers the next compilation should take as arguments.
    pub(crate) fn changing(&self, py: Python<'_>) -> PyResult<Vec<PlaceId>> {
        let mut places: Vec<_> = self.captures.iter().map(|(place, _)| place.id()).collect();
        for (place, expected) in &self.constants {
            if !place.holds(py, expected.as_ref())? {
                places.push(place.id());
            }
        }
        Ok(places)
    }

    pub(crate) fn traverse(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        let constants =
            self.constants.iter().flat_map(|(place, object)| object.iter().chain([place.holder()]));
        let captures = self.captures.iter().map(|(place, _)| place.holder());
        self.objects.iter().chain(constants).chain(captures).try_for_each(|object| visit.call(object))
    }
}
