//! The `sanitize` layer: runs a kernel or a parallel loop with the tests of [`treadle_sanitize`] in it.
#![expect(unsafe_code, reason = "the words hold raw addresses")]

mod arena;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use treadle_opt::Prepared;
use treadle_sanitize::{Instrumented, Judge, Scheme, Shadow, Subject};

use self::arena::Arena;
use super::renewable::Renewable;
use super::settings::Settings;
use super::threads;
use crate::handles::lock;
use crate::{Caller, Error, Explanation, Launch, Program};

const KEPT_SCHEMES: usize = 32;

type Build = dyn Fn(Prepared, Settings) -> Result<Box<dyn Program>, Error> + Send + Sync;

pub(super) struct Sanitized {
    subject: Subject,
    settings: Settings,
    build: Box<Build>,
    /// What would run without the layer, for explanations.
    unchecked: Box<dyn Program>,
    variants: Renewable<VecDeque<Arc<Variant>>>,
}

struct Variant {
    code: Instrumented,
    program: Box<dyn Program>,
}

impl Sanitized {
    pub(super) fn new(subject: Subject, settings: Settings, build: Box<Build>) -> Result<Self, Error> {
        let unchecked = build(subject.kernel.clone(), settings)?;
        Ok(Self { subject, settings, build, unchecked, variants: Renewable::default() })
    }

    fn variant(&self, scheme: &Scheme) -> Result<Arc<Variant>, Error> {
        let mut all = self.variants.lock(VecDeque::new);
        if let Some(known) = all.iter().find(|known| known.code.scheme == *scheme) {
            return Ok(known.clone());
        }
        let code = self.subject.instrument(scheme);
        let settings = Settings { threads: 1, judged_from: Some(code.first_message), ..self.settings };
        let variant = Arc::new(Variant { program: (self.build)(code.kernel.clone(), settings)?, code });
        all.truncate(KEPT_SCHEMES - 1);
        all.push_front(variant.clone());
        Ok(variant)
    }
}

impl Program for Sanitized {
    unsafe fn launch(&self, launch: Launch<'_>, caller: &dyn Caller) -> Result<(), Error> {
        let (Launch { sizes, group, words, .. }, threads) = (launch, threads::allowed(self.settings));
        let shadow = Shadow::new(&self.subject, treadle_sanitize::Launch { sizes, group, words, threads });
        let variant = self.variant(&shadow.scheme)?;
        let arena = Arena::take(shadow.bytes, shadow.is_aligned)?;
        let (judge, mut counter) = (Mutex::new(Judge::new(&variant.code, sizes)), 0u64);
        let words = shadow.words(
            arena.start(),
            arena.generation,
            (&raw mut counter).expose_provenance() as u64,
            (&raw const judge).expose_provenance() as u64,
        );
        // SAFETY: our caller vouches for its own words, and the memory behind the others outlasts the launch.
        let outcome = unsafe { variant.program.launch(Launch { words: &words, ..launch }, caller) };
        arena.give_back();
        match (outcome, judge.into_inner().unwrap_or_else(PoisonError::into_inner).verdict()) {
            (outcome @ Err(Error::Interrupted), _) | (outcome, None) => outcome,
            (_, Some(finding)) => Err(Error::Finding(Box::new(finding))),
        }
    }

    fn explain(&self, launch: Launch<'_>) -> Result<Explanation, Error> {
        self.unchecked.explain(launch)
    }
}

/// Hands the judge what instrumented code has printed. An error only stops the launch, for its verdict.
///
/// # Safety
/// `words` must be those of a running launch of [`Sanitized`].
pub(super) unsafe fn hear(words: &[u64], values: &[u64]) -> Result<(), Error> {
    let judge = std::ptr::with_exposed_provenance::<Mutex<Judge<'_>>>(words[words.len() - 1] as usize);
    // SAFETY: the last word is the address of the judge, which lives as long as the launch.
    let goes_on = lock(unsafe { &*judge }).hear(values);
    if goes_on { Ok(()) } else { Err(Error::Internal("a launch was stopped without a verdict".into())) }
}
