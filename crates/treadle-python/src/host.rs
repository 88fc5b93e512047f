//! The front end's view of a live interpreter, for one compilation.

use std::sync::Arc;

use pyo3::exceptions::PyBaseException;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyModule, PyString, PyType};
use rustc_hash::FxHashMap;
use treadle_front::{
    Callee, DeclaredOptions, Diagnostic, DiagnosticKind, EnumClass, FunctionDefinition, Handle, Host, Object,
    Overload, OverloadId, Role, Type,
};
use treadle_ir::Source;
use treadle_jit::{Arguments, Error, Token, Value};

use crate::bindings::{Bindings, Place, PlaceId};
use crate::errors::{Pending, check_signals, text_of};
use crate::function::Function;
use crate::modes::{Modes, generic_function, selector_of};
use crate::values::{Refusal, field_names, is_enum, items, member_value, unwrap, value};
use crate::{names, overloads, types};

pub(crate) struct PythonHost<'a, 'py> {
    py: Python<'py>,
    pending: &'a Pending,
    pub bindings: Bindings,
    /// By the address of the object, which `bindings` keeps alive.
    handles: FxHashMap<usize, Handle>,
    /// The places whose numbers have changed before.
    pub changing: Vec<PlaceId>,
    /// The kernel, if its indexing is unchecked unless it says otherwise.
    pub unchecked: Option<Handle>,
    /// An overload makes a new closure each time that it is asked, so it is asked once.
    selections: FxHashMap<Selection, Option<Handle>>,
    carried: overloads::Carried,
}

type Selection = (OverloadId, Vec<Type>, Vec<(Arc<str>, Type)>);

impl<'a, 'py> PythonHost<'a, 'py> {
    pub(crate) fn new(py: Python<'py>, pending: &'a Pending) -> Self {
        let (bindings, handles, selections, carried) = Default::default();
        Self { py, pending, bindings, handles, changing: Vec::new(), unchecked: None, selections, carried }
    }

    pub(crate) fn handle(&mut self, object: &Bound<'py, PyAny>) -> Handle {
        let objects = &mut self.bindings.objects;
        *self.handles.entry(object.as_ptr().addr()).or_insert_with(|| {
            objects.push(object.clone().unbind());
            Handle(objects.len() as u32 - 1)
        })
    }

    /// The types of `arguments`, all of whose functions and classes are among the objects `held`.
    pub(crate) fn types(&mut self, arguments: &Arguments, held: &[Bound<'py, PyAny>]) -> Vec<Type> {
        let mut objects = FxHashMap::default();
        for object in held {
            let known = match object.cast::<PyType>() {
                Ok(class) if is_enum(class).unwrap_or(false) => self.member(class, Object::None).ok(),
                Ok(class) => self.tuple_class(class).ok().flatten(),
                Err(_) => object.is_instance_of::<Function>().then(|| Object::Function(self.handle(object))),
            };
            objects.extend(known.map(|known| (object.as_ptr().addr(), known)));
        }
        arguments.types(&|address| objects[&address].clone())
    }

    /// `None` unless `class` is that of a namedtuple.
    fn tuple_class(&mut self, class: &Bound<'py, PyType>) -> PyResult<Option<Object>> {
        let Some(names) = field_names(class)? else { return Ok(None) };
        let fields = names.iter().map(|name| text_of(&name).into()).collect();
        let name = class.name()?.to_str()?.into();
        Ok(Some(Object::NamedTupleClass { class: self.handle(class), name, fields }))
    }

    fn member(&mut self, class: &Bound<'py, PyType>, value: Object) -> PyResult<Object> {
        let (name, is_int) = (class.name()?.to_str()?.into(), class.is_subclass_of::<PyInt>()?);
        Ok(Object::Member(EnumClass { handle: self.handle(class), name, is_int }, value.into()))
    }

    /// Runs code that may raise, and gives the front end its error.
    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> PyResult<T>) -> Result<T, Diagnostic> {
        work(self).map_err(|error| self.pending.diagnose(self.py, error))
    }

    fn function(&self, handle: Handle) -> PyResult<Bound<'py, Function>> {
        Ok(self.bindings.object(self.py, handle).cast::<Function>()?.clone())
    }

    /// Where `function` may find `name`, in the order that Python looks.
    fn places(&self, function: Handle, name: &str) -> PyResult<Vec<Place>> {
        let py = self.py;
        let function = self.function(function)?.get().py_func.bind(py).clone();
        let free_names: Vec<String> = function.getattr("__code__")?.getattr("co_freevars")?.extract()?;
        if let Some(index) = free_names.iter().position(|free| free == name) {
            let cell = function.getattr("__closure__")?.get_item(index)?;
            return Ok(vec![Place::Attribute(cell.unbind(), intern!(py, "cell_contents").clone().unbind())]);
        }
        let entry = |scope| {
            let scope = function.getattr(scope)?.cast_into::<PyDict>()?;
            Ok(Place::Entry(scope.unbind(), PyString::intern(py, name).unbind()))
        };
        ["__globals__", "__builtins__"].into_iter().map(entry).collect()
    }

    fn read(&mut self, place: Place, name: &str) -> Result<Option<Object>, Diagnostic> {
        let Some(object) = self.attempt(|host| place.read(host.py))? else {
            self.bindings.rely_on(place, None);
            return Ok(None);
        };
        let found = self.object(place, &object, 0);
        self.bindings.name_captures(name);
        found.map(Some).map_err(|Refusal(what)| {
            Diagnostic::new(DiagnosticKind::Typing, format!("cannot use `{name}`: it is {what}"))
        })
    }

    /// What `object` is to the front end, found at `place` inside `depth` tuples.
    fn object(&mut self, place: Place, object: &Bound<'py, PyAny>, depth: u32) -> Result<Object, Refusal> {
        let unwrapped = unwrap(object.clone())?;
        let Some(value) = value(&unwrapped)? else {
            self.bindings.rely_on(place, Some(object));
            return Ok(self.named(object)?);
        };
        let captured = match value.token() {
            Token::Array(array) => Some(Type::Array(array)),
            Token::Number(number) if self.changing.contains(&place.id()) => Some(Type::Number(number)),
            _ => None,
        };
        if let Some(ty) = captured {
            return Ok(Object::Captured { slot: self.bindings.capture(place, value.token()), ty });
        }
        let constant = match value {
            Value::Array { .. } => unreachable!("arrays are captured"),
            Value::Local(_) => return Err(Refusal("a LocalAccessor, which must be an argument".to_owned())),
            Value::Half(bits) => Object::Half(bits),
            Value::None => Object::None,
            Value::Real(real) => Object::Real(real),
            Value::Complex(real, imaginary) => Object::Complex(real, imaginary),
            Value::Str(text) => Object::Str(text.into()),
            Value::NumberClass(number) => Object::NumberClass(number),
            Value::DType(element) => Object::DType(element),
            Value::Function(_) => Object::Function(self.handle(object)),
            Value::Member(_) => {
                let content = member_value(object)?;
                let content = self.object(Place::Fixed(content.clone().unbind()), &content, depth)?;
                self.member(&object.get_type(), content)?
            }
            Value::Tuple(_) | Value::NamedTuple { .. } => {
                let items: Vec<_> = items(object, depth)?
                    .map(|item| self.object(Place::Fixed(item.clone().unbind()), &item, depth + 1))
                    .collect::<Result<_, _>>()?;
                match self.tuple_class(&object.get_type())? {
                    Some(Object::NamedTupleClass { class, name, fields }) if fields.len() == items.len() => {
                        Object::NamedTuple { class, name, fields: fields.into_iter().zip(items).collect() }
                    }
                    _ => Object::Tuple(items),
                }
            }
        };
        self.bindings.rely_on(place, Some(object));
        Ok(constant)
    }

    fn named(&mut self, object: &Bound<'py, PyAny>) -> PyResult<Object> {
        if let Ok(class) = object.cast::<PyType>()
            && let Some(class) = self.tuple_class(class)?
        {
            return Ok(class);
        }
        let (name, handle) = (names::dotted_name(object), self.handle(object));
        Ok(match object.cast::<PyType>() {
            Ok(class) if class.is_subclass_of::<PyBaseException>()? => Object::Exception {
                name: class.name()?.to_str()?.into(),
                handle: (!name.starts_with("builtins.")).then_some(handle),
            },
            _ => Object::Named { name: name.into(), kind: names::kind(object).into(), handle },
        })
    }
}

impl Host for PythonHost<'_, '_> {
    fn definition(&mut self, handle: Handle) -> Result<FunctionDefinition, Diagnostic> {
        let function = self.attempt(|host| host.function(handle))?;
        let (source, offset, given) = self.attempt(|host| {
            let definition = function.get().definition.bind(host.py);
            let (file, first_line, text, offset): (String, u32, String, u32) =
                definition.call_method0("locate")?.extract()?;
            for overload in definition.call_method0("overloads")?.extract::<Vec<Bound<'_, PyAny>>>()? {
                let id = selector_of(host.handle(&overload));
                host.carried.add(id, &overload)?;
            }
            let given: Vec<(String, Py<PyAny>)> = definition.call_method0("defaults")?.extract()?;
            Ok((Source { file: file.into(), first_line, text: text.into() }, offset, given))
        })?;
        let mut defaults = Vec::new();
        for (name, object) in given {
            defaults.extend(self.read(Place::Fixed(object), &name)?.map(|object| (name.into(), object)));
        }
        let Function { signatures, boundscheck, promotion, dispatcher, py_func, .. } = function.get();
        let module = py_func.bind(self.py).getattr("__module__").map(|name| text_of(&name));
        let boundscheck = boundscheck.or((self.unchecked == Some(handle)).then_some(false));
        self.attempt(|_| Modes::of(&function))?.apply(
            handle,
            FunctionDefinition {
                source,
                is_own: module.is_ok_and(|name| name.starts_with("treadle.")),
                offset,
                defaults: Some(defaults),
                // A kernel's arguments are fitted to its signatures by its dispatcher.
                signatures: if dispatcher.is_some() { Vec::new() } else { signatures.clone() },
                role: Role::Plain,
                options: DeclaredOptions { boundscheck, ..Default::default() },
                locals: Vec::new(),
                promotion: *promotion,
            },
        )
    }

    fn variable(&mut self, function: Handle, name: &str) -> Result<Option<Object>, Diagnostic> {
        let places = self.attempt(|host| host.places(function, name))?;
        places.into_iter().find_map(|place| self.read(place, name).transpose()).transpose()
    }

    fn attribute(&mut self, object: Handle, name: &str) -> Result<Option<Object>, Diagnostic> {
        let object = self.bindings.object(self.py, object);
        let key = PyString::intern(self.py, name);
        // A module's dictionary is quicker to check at each launch than its attribute.
        let place = match object.cast_exact::<PyModule>().map(|module| module.dict()) {
            Ok(dict) if dict.contains(&key).unwrap_or(false) => Place::Entry(dict.unbind(), key.unbind()),
            _ => Place::Attribute(object.clone().unbind(), key.unbind()),
        };
        self.read(place, name)
    }

    fn freeze(&mut self, slot: u32) -> Result<Object, Diagnostic> {
        let place = self.bindings.captured_place(self.py, slot);
        let changing = std::mem::take(&mut self.changing);
        let object = self.read(place, "a captured number");
        self.changing = changing;
        object?
            .ok_or_else(|| Diagnostic::new(DiagnosticKind::Typing, "a name was deleted during compilation"))
    }

    fn overloads(&mut self, callee: &Callee) -> Result<Vec<Overload>, Diagnostic> {
        let Bindings { objects, overloads, .. } = &mut self.bindings;
        let object = match callee {
            Callee::Function { handle: Some(handle), .. } => objects.get(handle.0 as usize),
            _ => None,
        };
        Ok(overloads.find(callee, object, &self.carried))
    }

    fn select(
        &mut self,
        overload: OverloadId,
        positional: &[Type],
        keywords: &[(Arc<str>, Type)],
    ) -> Result<Option<Handle>, Diagnostic> {
        let selection = (overload, positional.to_vec(), keywords.to_vec());
        if let Some(&known) = self.selections.get(&selection) {
            return Ok(known);
        }
        let chosen = self.attempt(|host| {
            let py = host.py;
            let positional = types::to_tuple(py, positional, &host.bindings)?;
            let named = PyDict::new(py);
            for (name, ty) in keywords {
                named.set_item(&**name, types::to_python(py, ty, &host.bindings)?)?;
            }
            let selector = match generic_function(overload) {
                Some(function) => host.bindings.object(py, function).getattr("_select")?,
                None => overloads::selector(py, overload),
            };
            selector.call(positional, Some(&named))
        })?;
        let chosen = (!chosen.is_none()).then(|| self.handle(&chosen));
        self.selections.insert(selection, chosen);
        Ok(chosen)
    }

    fn attend(&mut self) -> Result<(), Diagnostic> {
        if !self.pending.is_set()
            && let Err(exception) = check_signals(self.py)
        {
            self.pending.hold(exception);
        }
        match self.pending.is_set() {
            true => Err(Diagnostic::new(DiagnosticKind::Interrupted, Error::Interrupted.to_string())),
            false => Ok(()),
        }
    }
}
