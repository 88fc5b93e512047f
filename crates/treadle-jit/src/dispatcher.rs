//! One kernel's specialisations, and the signatures that its launches are converted to.

use std::sync::{Arc, Mutex, OnceLock};

use treadle_front::{Diagnostic, DiagnosticKind, Dialect, Signature, Type};

use crate::conversion::{convert, distance};
use crate::report::list;
use crate::table::lock;
use crate::token::spell;
use crate::{Arguments, Error, Executable, Range, Space, Specialization, Table, Token};

/// No lock is held while anything is compiled or launched.
pub struct Dispatcher<B> {
    name: String,
    dialect: Dialect,
    /// Once this is set, no other types are compiled.
    declared: OnceLock<Vec<Declared>>,
    pub table: Table<Executable, B>,
    last_launch: Mutex<Option<Space>>,
}

struct Declared {
    /// The types as a message lists them.
    description: String,
    /// `None` if the signature leaves out the work-item, and so fits any launch.
    item: Option<Token>,
    /// Those of the arguments after the work-item.
    tokens: Vec<Token>,
}

impl Declared {
    fn new(types: &[Type], tokens: &[Token]) -> Self {
        let (item, tokens) = split_item(tokens);
        Self { description: list(types), item, tokens: tokens.to_vec() }
    }
}

#[inline]
fn split_item(tokens: &[Token]) -> (Option<Token>, &[Token]) {
    match tokens {
        [item @ (Token::Item(_) | Token::NdItem(_)), rest @ ..] => (Some(*item), rest),
        all => (None, all),
    }
}

impl<B> Dispatcher<B> {
    pub fn new(name: String, dialect: Dialect) -> Self {
        let (declared, table, last_launch) = Default::default();
        Self { name, dialect, declared, table, last_launch }
    }

    #[inline]
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Compiles `signatures`, and from then on converts every launch to one of them.
    pub fn declare(
        &self,
        signatures: &[Signature],
        mut compile: impl FnMut(&Arguments) -> Result<(), Error>,
    ) -> Result<(), Error> {
        signatures.iter().try_for_each(|signature| self.compile_signature(signature, &mut compile))?;
        if !signatures.is_empty() {
            let declare = |one: &Signature| Declared::new(&one.arguments, &spell(&one.arguments));
            self.declared.get_or_init(|| signatures.iter().map(declare).collect());
        }
        Ok(())
    }

    /// From now on, converts every launch to one of the specialisations that exist.
    pub fn declare_compiled(&self) {
        let declare = |one: &Arc<Specialization<Executable, B>>| Declared::new(&one.code.types, &one.tokens);
        self.declared.get_or_init(|| self.table.one_for_each_signature().iter().map(declare).collect());
    }

    /// Calls `compile` with arguments that have the types of `signature`, but no values.
    pub fn compile_signature<T>(
        &self,
        signature: &Signature,
        mut compile: impl FnMut(&Arguments) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let tokens = spell(&signature.arguments);
        let (item, rest) = split_item(&tokens);
        let mut compile_for = |space: &Space| {
            let mut arguments = Arguments::default();
            arguments.push_item(space);
            arguments.tokens.extend_from_slice(rest);
            compile(&arguments)
        };
        let compiled = match (item, self.dialect) {
            (None, _) => self.with_likely_space(compile_for)?,
            (Some(_), Dialect::Item) => compile_for(&Space::typical(item))?,
            (Some(_), Dialect::Cuda) => {
                let message = format!("CUDA kernel `{}` takes no work-item", self.name);
                return Err(Diagnostic::new(DiagnosticKind::Typing, message).into());
            }
        };
        if let Some(result) = signature.result.as_ref().filter(|&ty| *ty != Type::None) {
            let name = &self.name;
            let message = format!("kernel `{name}` cannot return a value, but its signature gives {result}");
            return Err(Diagnostic::new(DiagnosticKind::KernelHasReturnValue, message).into());
        }
        Ok(compiled)
    }

    /// Stands in for a launch: tries the shape of the last, then each kind of work-item.
    pub fn with_likely_space<T>(
        &self,
        mut attempt: impl FnMut(&Space) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let last = lock(&self.last_launch).map(Space::similar);
        if self.dialect == Dialect::Cuda {
            return attempt(&last.unwrap_or_else(|| Space::typical(None)));
        }
        let ranks =
            |item: fn(u8) -> Token| (1..=Range::MAX_RANK).map(move |rank| Space::typical(Some(item(rank))));
        let mut failures = Vec::new();
        for space in last.into_iter().chain(ranks(Token::Item)).chain(ranks(Token::NdItem)) {
            match attempt(&space) {
                Err(Error::Compile(diagnostic)) if diagnostic.kind == DiagnosticKind::Typing => {
                    failures.push(diagnostic);
                }
                outcome => return outcome,
            }
        }
        // In the highest rank no dimension can be missing, and a kernel that is not for an `Item` blames it.
        let mut highest = failures.into_iter().rev().step_by(Range::MAX_RANK.into());
        let (with_groups, without) = highest.next().zip(highest.next()).expect("both kinds were tried");
        Err(if without.message.contains("Item") { with_groups } else { without }.into())
    }

    #[inline]
    pub fn note_launch(&self, space: &Space) {
        *lock(&self.last_launch) = Some(*space);
    }

    /// Converts `arguments` to the nearest declared signature, or the first of several as near. If none
    /// fits, the error lists their `types`.
    #[inline]
    pub fn fit(
        &self,
        arguments: &mut Arguments,
        types: impl FnOnce(&Arguments) -> Vec<Type>,
    ) -> Result<(), Error> {
        let Some(declared) = self.declared.get() else { return Ok(()) };
        let (item, rest) = split_item(&arguments.tokens);
        let nearest = (declared.iter())
            .filter(|declared| declared.item.is_none() || declared.item == item)
            .filter_map(|declared| Some((distance(rest, &declared.tokens)?, declared)))
            .min_by_key(|&(distance, _)| distance);
        match nearest {
            Some((0, _)) => Ok(()),
            Some((_, declared)) => convert(arguments, &declared.tokens),
            None => Err(self.mismatch(&types(arguments), declared).into()),
        }
    }

    #[cold]
    fn mismatch(&self, given: &[Type], declared: &[Declared]) -> Diagnostic {
        let message = format!("no signature of kernel `{}` takes ({})", self.name, list(given));
        let notes = declared.iter().map(|one| format!("it takes ({})", one.description));
        Diagnostic { notes: notes.collect(), ..Diagnostic::new(DiagnosticKind::Typing, message) }
    }
}
