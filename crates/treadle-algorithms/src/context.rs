//! One call of an algorithm: its device, its scratch memory, and where its result goes.

use std::cell::Cell;
use std::rc::Rc;

use treadle_front::{Number, Type};
use treadle_ir::Argument;
use treadle_jit::{Arguments, Error};
use treadle_runtime::Device;

use crate::elements::{can_store, map_numbers, typing};
use crate::{Array, Interpreter, Result, Scalar, Sequence, Term};

pub struct Context<'a> {
    pub device: Device,
    pub(crate) interpreter: &'a dyn Interpreter,
    out: Option<Box<Out>>,
}

/// The caller's place for the result.
struct Out {
    columns: Sequence,
    ty: Type,
    /// How many times one of its arrays overlaps one of the inputs'.
    overlaps: usize,
    /// Whether the inputs have a function of the user's.
    has_operator: bool,
    /// Whether an operator has been found to reach it by another way: through a global, a tuple or a matrix.
    is_exposed: Cell<bool>,
}

pub(crate) fn two_devices([one, other]: [Device; 2]) -> Error {
    Error::Placement(format!(
        "an algorithm cannot run on both {one} and {other}; move an array with `treadle.asarray(x, device=...)`"
    ))
}

impl<'a> Context<'a> {
    /// `inputs` are all the other sequences and operators of the call. Their arrays and `out` choose the
    /// device, and must agree with `wanted`. If nothing chooses, it is the `default`.
    #[inline(always)]
    pub fn new<'t>(
        interpreter: &'a dyn Interpreter,
        inputs: impl Iterator<Item = &'t Term> + Clone,
        out: Option<Sequence>,
        wanted: Option<Device>,
        default: impl FnOnce() -> Result<Device>,
    ) -> Result<Self> {
        let (mut chosen, mut conflict) = (wanted, None);
        let mut note = |term: &Term| {
            term.for_each_leaf(&mut |leaf| {
                let device = match leaf {
                    Term::Array(array) => array.device(),
                    Term::Foreign(value) => value.device().ok().flatten(),
                    _ => None,
                };
                if let Some(device) = device
                    && let first = *chosen.get_or_insert(device)
                    && first != device
                {
                    conflict.get_or_insert([first, device]);
                }
            });
        };
        inputs.clone().for_each(&mut note);
        out.iter().map(Sequence::source).for_each(note);
        if let Some(devices) = conflict {
            return Err(two_devices(devices));
        }
        let device = chosen.map_or_else(default, Ok)?;
        Ok(Self {
            device,
            interpreter,
            out: out.map(|columns| Out::new(columns, inputs).map(Box::new)).transpose()?,
        })
    }

    /// Columns whose elements are not yet set.
    #[inline(always)]
    pub(crate) fn allocate(&self, ty: &Type, length: i64) -> Result<Term> {
        match ty {
            Type::Number(number) => self.column(*number, length).map(Term::Array),
            _ => map_numbers(ty, &mut |number| self.column(number, length).map(Term::Array)),
        }
    }

    fn column(&self, number: Number, length: i64) -> Result<Rc<Array>> {
        Ok(Rc::new(Array::allocate(self.device, number, length, self.interpreter.caller())?))
    }

    #[inline(always)]
    pub(crate) fn element(&self, source: &Term) -> Result<Type> {
        match source {
            Term::Array(array) => Ok(Type::Number(array.number())),
            _ => source.column_type().map_or_else(|| self.lazy_element(source), Ok),
        }
    }

    fn lazy_element(&self, source: &Term) -> Result<Type> {
        let ty = self.result_type("algorithms.terms.blank", &[source])?;
        map_numbers(&ty, &mut |_| Ok(Term::None)).map(|_| ty)
    }

    /// The first element of an int64 array of ours. On a device this is a wait.
    pub(crate) fn read_count(&self, count: &Term) -> Result<i64> {
        let Term::Array(array) = count else { unreachable!("a count is in an array") };
        array.read_index(self.interpreter.caller())
    }

    /// A copy of `x` in new columns.
    pub(crate) fn stored(&self, x: &Sequence) -> Result<Sequence> {
        let columns = self.allocate(&self.element(&x.source)?, x.length)?;
        self.copy(x.length, &x.source, &columns)?;
        Ok(Sequence::new(columns, x.length))
    }

    /// A result of one element, which `write` puts in a sink.
    pub(crate) fn scalar(&self, ty: &Type, write: impl FnOnce(&Term) -> Result<()>) -> Result<Scalar> {
        let columns = self.allocate(ty, 1)?;
        write(&columns).map(|()| Scalar(columns))
    }

    /// The result of `length` elements that `write` puts in a sink: the caller's `out` if that is safe.
    #[inline(always)]
    pub(crate) fn result(
        &self,
        ty: &Type,
        length: i64,
        access: Access,
        write: impl FnOnce(&Term) -> Result<()>,
    ) -> Result<Sequence> {
        match &self.out {
            None => {
                let columns = self.allocate(ty, length)?;
                write(&columns).map(|()| Sequence::new(columns, length))
            }
            Some(out) if out.columns.length != length => Err(out.wrong_length(length)),
            Some(_) => self.bounded_result(ty, length, access, |sink| write(sink).map(|()| length)),
        }
    }

    /// The same for at most `bound` elements, whose number `write` gives. `out` need only hold that many.
    pub(crate) fn bounded_result(
        &self,
        ty: &Type,
        bound: i64,
        access: Access,
        write: impl FnOnce(&Term) -> Result<i64>,
    ) -> Result<Sequence> {
        let out = self.out.as_ref().map(|out| out.taking(ty)).transpose()?;
        if let Some(out) = out.filter(|out| out.columns.length >= bound && out.allows(ty, access)) {
            let length = write(&out.columns.source.slice(0, bound))?;
            return Ok(Sequence::new(out.columns.source.slice(0, length), length));
        }
        let columns = self.allocate(ty, bound)?;
        let length = write(&columns)?;
        let result = Sequence::new(if length == bound { columns } else { columns.slice(0, length) }, length);
        match out {
            Some(out) if out.columns.length < length => Err(out.wrong_length(length)),
            Some(out) => {
                let part = out.columns.source.slice(0, length);
                self.copy(length, &result.source, &part).map(|()| Sequence::new(part, length))
            }
            // A short result must not hold on to much memory.
            None if length < bound / 4 => self.stored(&result),
            None => Ok(result),
        }
    }

    /// The caller's `out`, for an algorithm that writes only some of it, with elements of this type.
    pub(crate) fn target(&self, ty: &Type) -> Result<&Sequence> {
        let out = self.out.as_ref().ok_or_else(|| typing("this algorithm needs an `out`".to_owned()))?;
        Ok(&out.taking(ty)?.columns)
    }

    /// `x`, or a copy of it if writing the caller's `out` might change it.
    pub(crate) fn apart(&self, x: &Sequence) -> Result<Sequence> {
        match &self.out {
            Some(out)
                if out.is_exposed.get()
                    || overlaps(&out.columns.source, &x.source, Array::may_overlap) > 0 =>
            {
                self.stored(x)
            }
            _ => Ok(x.clone()),
        }
    }

    /// Runs an algorithm, and starts it again if [`Self::watch`] stops it.
    #[inline(always)]
    pub fn run<T>(&self, mut algorithm: impl FnMut() -> Result<T>) -> Result<T> {
        loop {
            let was_exposed = self.is_exposed();
            match algorithm() {
                Err(_) if self.is_exposed() != was_exposed => {}
                outcome => return outcome,
            }
        }
    }

    fn is_exposed(&self) -> bool {
        self.out.as_ref().is_some_and(|out| out.is_exposed.get())
    }

    /// Stops the first code that would reach `out` through more than the vectors of its terms.
    /// What an operator reads is known only once that is compiled.
    #[inline(always)]
    pub(crate) fn watch(&self, terms: &[&Term], layout: &[Argument], arguments: &Arguments) -> Result<()> {
        match &self.out {
            Some(out) if out.has_operator && !out.is_exposed.get() => out.watch(terms, layout, arguments),
            _ => Ok(()),
        }
    }
}

/// How an algorithm uses its sink.
#[derive(Clone, Copy)]
pub(crate) enum Access<'a> {
    Writes,
    /// It reads back what it has written, so nothing may be converted.
    Rereads,
    /// It is done with each element of this source when it writes that of the sink.
    Follows(&'a Term),
}

impl Out {
    fn new<'t>(columns: Sequence, inputs: impl Iterator<Item = &'t Term>) -> Result<Self> {
        let ty = columns.source.column_type();
        let ty = ty.ok_or_else(|| typing("`out` must be an array or a tuple of them".to_owned()))?;
        let mut is_writable = true;
        columns.source.for_each_array(&mut |array| is_writable &= array.is_writable());
        if !is_writable {
            return Err(Error::Value("`out` is read-only".to_owned()));
        }
        let collide =
            |x: &Array, y: &Array| if std::ptr::eq(x, y) { x.overlaps_itself() } else { x.may_collide(y) };
        if overlaps(&columns.source, &columns.source, collide) > 0 {
            return Err(Error::Value("the elements of `out` overlap each other".to_owned()));
        }
        let (mut count, mut has_operator) = (0, false);
        for input in inputs {
            count += overlaps(&columns.source, input, Array::may_overlap);
            input.for_each_leaf(&mut |leaf| has_operator |= matches!(leaf, Term::Function(_)));
        }
        Ok(Self { columns, ty, overlaps: count, has_operator, is_exposed: Cell::new(false) })
    }

    fn watch(&self, terms: &[&Term], layout: &[Argument], arguments: &Arguments) -> Result<()> {
        let (columns, mut vectors) = (&self.columns.source, 0);
        terms.iter().for_each(|term| term.for_each_array(&mut |_| vectors += 1));
        if arguments.end().1 == vectors {
            return Ok(());
        }
        let mut all = 0;
        for (storage, address, shape) in arguments.arrays(layout)? {
            columns.for_each_array(&mut |x| {
                all += usize::from(x.may_overlap_argument(storage, address, &shape))
            });
        }
        if all > terms.iter().map(|term| overlaps(columns, term, Array::may_overlap)).sum() {
            self.is_exposed.set(true);
            return Err(Error::Value("an operator reads `out`".to_owned()));
        }
        Ok(())
    }

    fn taking(&self, ty: &Type) -> Result<&Self> {
        let refuse = || typing(format!("cannot store elements of {ty} in an `out` of {}", self.ty));
        can_store(ty, &self.ty).then_some(self).ok_or_else(refuse)
    }

    fn allows(&self, ty: &Type, access: Access) -> bool {
        match access {
            _ if self.is_exposed.get() => false,
            Access::Follows(source) if source.column_type().is_some() => {
                let is_same = |x: &Array, y: &Array| x.may_overlap(y) && x.is_in_step(y);
                self.overlaps == overlaps(&self.columns.source, source, is_same)
            }
            // These write before any operator has run, so `watch` would be too late.
            Access::Rereads => self.overlaps == 0 && !self.has_operator && self.ty == *ty,
            _ => self.overlaps == 0,
        }
    }

    fn wrong_length(&self, length: i64) -> Error {
        Error::Value(format!("`out` has {} elements, but the result has {length}", self.columns.length))
    }
}

/// How many pairs of an array from each pass `test`.
fn overlaps(one: &Term, other: &Term, test: impl Fn(&Array, &Array) -> bool) -> usize {
    let mut count = 0;
    one.for_each_array(&mut |x| other.for_each_array(&mut |y| count += usize::from(test(x, y))));
    count
}
