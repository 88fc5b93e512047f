//! One kernel's table of specialisations.

use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use treadle_front::{Diagnostic, DiagnosticKind, Handle, Signature, Type};

use crate::arguments::spell;
use crate::conversion::{convert, distance};
use crate::{Arguments, Error, Executable, Range, Token};

/// `B` is what the host must check before it trusts a specialisation: its bindings of global names.
///
/// The table's lock is never held while a `B` is dropped, or while anything is compiled or launched.
pub struct Dispatcher<B> {
    name: String,
    /// If there are any, no other types are compiled.
    declared: Vec<Declared>,
    table: Mutex<Vec<Arc<Specialization<B>>>>,
    /// The rank of the last launch, or 0.
    last_rank: AtomicU8,
}

struct Declared {
    signature: Signature,
    /// `None` if the signature leaves out the work-item, and so fits any range.
    rank: Option<u8>,
    /// Those of the arguments after the work-item.
    tokens: Vec<Token>,
}

pub struct Specialization<B> {
    tokens: Box<[Token]>,
    pub executable: Executable,
    pub bindings: B,
}

impl<B> Dispatcher<B> {
    pub fn new(name: String, signatures: &[Signature]) -> Self {
        let declare = |signature: &Signature| {
            let (rank, rest) = match signature.arguments.as_slice() {
                [Type::Item(rank), rest @ ..] => (Some(*rank), rest),
                all => (None, all),
            };
            Declared { signature: signature.clone(), rank, tokens: spell(rest) }
        };
        let declared = signatures.iter().map(declare).collect();
        Self { name, declared, table: Mutex::default(), last_rank: AtomicU8::new(0) }
    }

    /// Calls `compile` for each declared signature, with arguments that have types but no values.
    pub fn compile_declared(
        &self,
        mut compile: impl FnMut(&Arguments) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for declared in &self.declared {
            let mut compile_for = |rank| {
                let mut arguments = Arguments::default();
                arguments.push_item(rank);
                arguments.tokens.extend_from_slice(&declared.tokens);
                compile(&arguments)
            };
            match declared.rank {
                Some(rank) => compile_for(rank)?,
                None => self.with_likely_rank(compile_for)?,
            }
            if let Some(result) = declared.signature.result.as_ref().filter(|&ty| *ty != Type::None) {
                let name = &self.name;
                let message =
                    format!("kernel `{name}` cannot return a value, but its signature gives {result}");
                return Err(Diagnostic::new(DiagnosticKind::KernelHasReturnValue, message).into());
            }
        }
        Ok(())
    }

    /// Stands in for a range: tries the rank of the last launch, then each from the lowest. The error is
    /// that of the highest, where no dimension can be missing.
    pub fn with_likely_rank<T>(&self, mut attempt: impl FnMut(u8) -> Result<T, Error>) -> Result<T, Error> {
        let last = Some(self.last_rank.load(Ordering::Relaxed)).filter(|&rank| rank > 0);
        for rank in last.into_iter().chain(1..Range::MAX_RANK) {
            match attempt(rank) {
                Err(Error::Compile(diagnostic)) if diagnostic.kind == DiagnosticKind::Typing => {}
                outcome => return outcome,
            }
        }
        attempt(Range::MAX_RANK)
    }

    #[inline]
    pub fn note_launch(&self, range: &Range) {
        self.last_rank.store(range.rank(), Ordering::Relaxed);
    }

    /// Converts `arguments` to the nearest declared signature, or the first of several as near.
    #[inline]
    pub fn fit(&self, arguments: &mut Arguments) -> Result<(), Error> {
        if self.declared.is_empty() {
            return Ok(());
        }
        let (&item, rest) = arguments.tokens.split_first().expect("the work-item is an argument");
        let nearest = (self.declared.iter())
            .filter(|declared| declared.rank.is_none_or(|rank| Token::Item(rank) == item))
            .filter_map(|declared| Some((distance(rest, &declared.tokens)?, declared)))
            .min_by_key(|&(distance, _)| distance);
        match nearest {
            Some((0, _)) => Ok(()),
            Some((_, declared)) => convert(arguments, &declared.tokens),
            None => Err(self.mismatch(arguments).into()),
        }
    }

    #[cold]
    fn mismatch(&self, arguments: &Arguments) -> Diagnostic {
        let list = |types: &[Type]| types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
        let given = list(&arguments.types(&|_| Handle(0)));
        let message = format!("no signature of kernel `{}` takes ({given})", self.name);
        let notes = self.declared.iter().map(|one| format!("it takes ({})", list(&one.signature.arguments)));
        Diagnostic { notes: notes.collect(), ..Diagnostic::new(DiagnosticKind::Typing, message) }
    }

    #[inline]
    pub fn find(&self, arguments: &Arguments) -> Option<Arc<Specialization<B>>> {
        self.table().iter().find(|entry| *entry.tokens == *arguments.tokens).cloned()
    }

    /// Adds a specialisation, in place of any other for the same types.
    pub fn insert(
        &self,
        arguments: &Arguments,
        executable: Executable,
        bindings: B,
    ) -> Arc<Specialization<B>> {
        let new =
            Arc::new(Specialization { tokens: arguments.tokens.as_slice().into(), executable, bindings });
        let mut table = self.table();
        let replaced = match table.iter_mut().find(|entry| entry.tokens == new.tokens) {
            Some(entry) => Some(std::mem::replace(entry, new.clone())),
            None => {
                table.push(new.clone());
                None
            }
        };
        drop(table);
        drop(replaced);
        new
    }

    /// In the order of their first compilation.
    pub fn specializations(&self) -> Vec<Arc<Specialization<B>>> {
        self.table().clone()
    }

    pub fn clear(&self) {
        let entries = std::mem::take(&mut *self.table());
        drop(entries);
    }

    fn table(&self) -> MutexGuard<'_, Vec<Arc<Specialization<B>>>> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
