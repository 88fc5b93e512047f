//! One call of an algorithm, from its inputs to its result.

use std::marker::PhantomData;

use treadle_algorithms::{self as inner, Context, Memory, Term};
use treadle_jit::catch_panic;
use treadle_runtime::Shape;

use super::interpreter::TextInterpreter;
use super::{Destination, Operator, Value};
use crate::elements::Elements;
use crate::numbers::Scalar;
use crate::output::{Fresh, Outcome};
use crate::process::Process;
use crate::{Device, Error, Output, Result};

/// An algorithm with its inputs, which are lent for `'a`. A setting that it does not take is an error.
#[must_use = "an algorithm does nothing until it runs or writes"]
pub struct Algorithm<'a> {
    name: &'static str,
    takes: &'static [Setting],
    held: Held,
    work: Result<Work>,
    settings: Settings,
    device: Option<Device>,
    lent: PhantomData<&'a ()>,
}

/// All the inputs of a call, and the functions that they name.
#[derive(Default)]
pub(super) struct Held {
    pub terms: Vec<Term>,
    pub functions: Vec<treadle_text::Function>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Setting {
    By,
    Init,
    Equal,
}

type Settings = [Option<Term>; 3];
type Work = Box<dyn FnOnce(&Context, &Settings) -> inner::Result<Given>>;

/// What an algorithm gives.
pub(super) enum Given {
    Nothing,
    Scalar(inner::Scalar),
    /// Perhaps with a count.
    Sequence(inner::Sequence, Option<i64>),
}

impl<'a> Algorithm<'a> {
    pub(super) fn new(
        name: &'static str,
        takes: &'static [Setting],
        prepare: impl FnOnce(&mut Held) -> Result<Work>,
    ) -> Self {
        let mut held = Held::default();
        let work = prepare(&mut held);
        Self { name, takes, held, work, settings: Default::default(), device: None, lent: PhantomData }
    }

    /// How two elements are combined, in place of `+`, or compared, in place of `<`.
    pub fn by(self, operator: impl Into<Operator<'a>>) -> Self {
        self.set(Setting::By, |held| operator.into().hold(held))
    }

    /// What a reduction or a scan starts from.
    pub fn init(self, value: impl Into<Value<'a>>) -> Self {
        self.set(Setting::Init, |held| value.into().hold(held))
    }

    /// What says that two elements or keys are the same, in place of `==`.
    pub fn equal(self, operator: impl Into<Operator<'a>>) -> Self {
        self.set(Setting::Equal, |held| operator.into().hold(held))
    }

    /// Where it runs, if no [`Array`](crate::Array) says.
    pub fn on(self, device: Device) -> Self {
        Self { device: Some(device), ..self }
    }

    fn set(mut self, setting: Setting, term: impl FnOnce(&mut Held) -> Result<Term>) -> Self {
        self.work = self.work.and_then(|work| {
            if !self.takes.contains(&setting) {
                let setting = format!("{setting:?}").to_lowercase();
                return Err(Error::invalid(format!("`{}` takes no `{setting}`", self.name)));
            }
            self.settings[setting as usize] = Some(term(&mut self.held)?);
            Ok(work)
        });
        self
    }

    /// Runs it and waits. A sequence comes as an [`Array`](crate::Array) on the device, or as a copy in a
    /// `Vec`.
    pub fn run<R: Output>(self) -> Result<R> {
        R::from_outcome(Fresh(match self.perform(None)? {
            Given::Nothing => Outcome::None,
            Given::Scalar(inner::Scalar(columns)) => read(&columns, &|it| it.item().map(Outcome::Scalar))?,
            Given::Sequence(sequence, count) => {
                let arrays = read(sequence.source(), &|it| Ok(Outcome::Array(it)))?;
                match count {
                    Some(count) => Outcome::Tuple(vec![arrays, Outcome::Scalar(Scalar::from(count))]),
                    None => arrays,
                }
            }
        }))
    }

    /// Runs it and waits, with the result in `out`. It gives the number of elements written, or for
    /// [`partition`](super::partition) the number that pass.
    pub fn write(self, out: impl Destination<'a>) -> Result<usize> {
        let name = self.name;
        match self.perform(Some(out.into().hold(&mut Held::default())?))? {
            Given::Sequence(sequence, count) => Ok(count.unwrap_or(sequence.length()) as usize),
            _ => Err(Error::invalid(format!("`{name}` gives no sequence to write"))),
        }
    }

    fn perform(self, out: Option<inner::Sequence>) -> Result<Given> {
        let (work, interpreter) = (self.work?, TextInterpreter(&self.held.functions));
        let (inputs, wanted) = (self.held.terms.iter(), self.device.map(|device| device.0));
        let preferred =
            || Device::preferred().map(|it| it.0).map_err(|it| treadle_jit::Error::Device(it.to_string()));
        Ok(catch_panic(|| {
            let cx = Context::new(&interpreter, inputs, out, wanted, preferred)?;
            let given = work(&cx, &self.settings)?;
            if !cx.device.is_host() {
                cx.device.current_queue()?.wait(&Process)?;
            }
            Ok(given)
        })?)
    }
}

/// `columns` are ones that an algorithm has allocated.
fn read(columns: &Term, convert: &dyn Fn(Elements) -> Result<Outcome>) -> Result<Outcome> {
    let Term::Array(array) = columns else {
        return columns
            .items()
            .iter()
            .map(|item| read(item, convert))
            .collect::<Result<_>>()
            .map(Outcome::Tuple);
    };
    let dtype = array.number();
    let Memory::Heap(block) = array.memory() else {
        return convert(Elements::around(array.view()?.expect("a result has its own memory"), dtype, true));
    };
    let shape = Shape::new(dtype.bytes() as usize, &[array.length() as usize], &[array.stride() as isize])?;
    #[expect(unsafe_code, reason = "a block of the heap is known by its address")]
    // SAFETY: the elements are in the block, which is kept.
    convert(unsafe { Elements::on_host(array.address() as usize, dtype, shape, Some(block.clone()))? })
}

impl From<()> for Given {
    fn from((): ()) -> Self {
        Self::Nothing
    }
}

impl From<inner::Scalar> for Given {
    fn from(scalar: inner::Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl From<inner::Sequence> for Given {
    fn from(sequence: inner::Sequence) -> Self {
        Self::Sequence(sequence, None)
    }
}

impl From<(inner::Sequence, i64)> for Given {
    fn from((sequence, count): (inner::Sequence, i64)) -> Self {
        Self::Sequence(sequence, Some(count))
    }
}
