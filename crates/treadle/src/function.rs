//! Functions that the host calls.
#![expect(unsafe_code, reason = "a call reads and writes the arrays' memory, and gives addresses")]

use std::sync::Arc;

use treadle_front::{Call, Thrown, Type};
use treadle_ir::Exception;
use treadle_jit::{self as jit, Procedure, Table};
use treadle_runtime::{self as runtime, Fault, Heap, Shape};
use treadle_text::TextHost;

use crate::arguments::Flat;
use crate::elements::Elements;
use crate::error::catch_panic;
use crate::kernel::types;
use crate::numbers::Scalar;
use crate::output::{Fresh, Outcome};
use crate::process::Process;
use crate::{Arguments, Device, Error, Output, Result};

/// A function that runs on the CPU, as under `njit`. It is also an operator for the
/// [`algorithms`](crate::algorithms). Threads may share it, and clones share their code.
///
/// ```
/// let source = "
/// import numpy as np
/// from treadle import njit
///
/// @njit
/// def centred(x):
///     mean = np.mean(x)
///     return x - mean, mean
/// ";
/// let centred = treadle::Program::new("centred.py", source)?.function("centred")?;
/// let (rest, mean): (Vec<f64>, f64) = centred.call((&[1.0, 2.0, 6.0],))?;
/// assert_eq!((rest, mean), (vec![-2.0, -1.0, 3.0], 3.0));
/// # Ok::<(), treadle::Error>(())
/// ```
#[derive(Clone)]
pub struct Function {
    pub(crate) source: treadle_text::Function,
    versions: Arc<Table<Procedure, ()>>,
}

impl Function {
    pub(crate) fn new(source: treadle_text::Function) -> Self {
        Self { source, versions: Arc::default() }
    }

    /// An array in the result is a copy, which shares no memory with the `arguments`.
    pub fn call<R: Output>(&self, arguments: impl Arguments) -> Result<R> {
        let mut list = Flat::new();
        arguments.push_all(&mut list);
        R::from_outcome(Fresh(catch_panic(|| self.run(&mut list))??))
    }

    fn run(&self, list: &mut Flat) -> Result<Outcome> {
        let (arguments, cpu, name) = (&mut list.inner, runtime::Device::CPU, self.source.name());
        if let Some(device) = arguments.out_of_reach() {
            return Err(Error::invalid(format!("`{name}` runs on the CPU, but has an array on {device}")));
        }
        let version = match self.versions.find(arguments, cpu) {
            Some(version) => version,
            None => {
                let (mut host, function) = TextHost::for_entry(&self.source);
                let call = Call { function, arguments: &types(arguments), keywords: &[], result: None };
                self.versions.insert(arguments, cpu, Procedure::compile(&mut host, name, call, cpu)?, ())
            }
        };
        let (procedure, mut heap) = (&version.code, Heap::default());
        if arguments.is_placed() {
            procedure.borrow(arguments, &mut heap, &Process)?;
        }
        let mut words = vec![0; procedure.result_width];
        // SAFETY: the code is for these arguments, which are still lent.
        match unsafe { procedure.call(arguments, &mut words, &mut heap, &Process) } {
            // SAFETY: the arrays of a result are in the heap or among the arguments.
            Ok(()) => unsafe { read(&procedure.result, &mut &words[..]) },
            Err(runtime::Error::Fault(fault)) => Err(raised(&fault, procedure).into()),
            Err(error) => Err(procedure.failure(error).into()),
        }
    }
}

/// Takes a value from the start of `words`.
///
/// # Safety
/// The memory of its arrays must be valid.
unsafe fn read(ty: &Type, words: &mut &[u64]) -> Result<Outcome> {
    let mut take = |count| words.split_off(..count).expect("the words are those of the type");
    Ok(match ty {
        Type::None => Outcome::None,
        Type::Number(dtype) => {
            let parts = take(dtype.width());
            Outcome::Scalar(Scalar::from_words(*dtype, [parts[0], parts.get(1).copied().unwrap_or(0)]))
        }
        Type::Array(array) if let Some(dtype) = array.element.number() => {
            let (start, rank) = (take(2), array.rank.into());
            let shape = Shape::from_words(dtype.bytes() as usize, take(rank), take(rank))?;
            // SAFETY: passed on to our caller.
            let found =
                unsafe { Elements::on_host(start[0].wrapping_add(start[1]) as usize, dtype, shape, None)? };
            Outcome::Array(found.copied_to(Device::CPU)?)
        }
        Type::Optional(ty) => {
            let (is_present, mut content) = (take(1)[0] & 1 != 0, take(ty.parts().len()));
            // SAFETY: passed on to our caller.
            unsafe { read(if is_present { ty } else { &Type::None }, &mut content)? }
        }
        Type::Tuple(items) => {
            // SAFETY: passed on to our caller.
            Outcome::Tuple(items.iter().map(|ty| unsafe { read(ty, words) }).collect::<Result<_>>()?)
        }
        _ => return Err(Error::invalid(format!("a result must be made of numbers and arrays, not {ty}"))),
    })
}

/// The error for an exception in a routine.
pub(crate) fn raised(fault: &Fault, procedure: &Procedure) -> jit::Error {
    let message = match fault.exception {
        Exception::Builtin(_) => fault.message.clone(),
        Exception::Custom { handle, .. } => {
            spell(&procedure.raises[handle as usize].arguments, &mut fault.message.split(' '))
        }
    };
    let message = format!("{message}\n{}", procedure.describe_place(fault.span));
    jit::Error::Fault { exception: fault.exception.clone(), message }
}

fn spell<'a>(items: &'a [Thrown], numbers: &mut impl Iterator<Item = &'a str>) -> String {
    let item = |item: &'a Thrown| match item {
        Thrown::None => "None".into(),
        Thrown::Number(_) => numbers.next().unwrap_or_default().into(),
        Thrown::Text(pieces) => {
            pieces.iter().filter_map(|it| it.as_deref().or_else(|| numbers.next())).collect()
        }
        Thrown::Tuple(items) => format!("({})", spell(items, numbers)),
    };
    items.iter().map(item).collect::<Vec<String>>().join(", ")
}

impl std::fmt::Debug for Function {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Function").field(&self.source.name()).finish()
    }
}
