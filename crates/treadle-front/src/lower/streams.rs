//! Where random numbers come from. Code that draws any has a hidden argument: the state of its stream.

use treadle_ir::{Op, Scalar};

use super::arrays::Array;
use super::classes::as_dtype;
use super::sweeps::Outside;
use super::{Flow, Lowering, Stop, unsupported};
use crate::lessons::{Lesson, Revision, Site};
use crate::options::Stream;
use crate::value::{Part, Value};

/// What the streams of a parallel loop's iterations are made from.
pub(super) struct Fork {
    stream: Stream,
    /// As the library gives it.
    origin: Value,
}

impl Lowering<'_, '_> {
    pub(super) fn thread_stream(&mut self) -> Part {
        self.emit_native("random_state", &[], Scalar::Ptr)
    }

    /// A state that a rare function is given cannot stay in registers, so only those that draw take it.
    pub(super) fn drop_unused_stream(&self) {
        let mut code = self.ir.function();
        // One that recurses must have the parameters that were guessed.
        if self.stream.is_some_and(|stream| !self.gives_every_part && code.use_counts()[stream] == 0) {
            let body = code.body;
            code[body].params.pop();
        }
    }

    /// The intrinsic `name`, if it is about the stream.
    pub(super) fn stream_intrinsic(&mut self, name: &str, arguments: &[Value]) -> Option<Flow> {
        Some(match (name, arguments) {
            ("is_twister", []) => self
                .stream_of(Stream::Counter)
                .map(|_| Value::bool(self.ir.bool(self.options.stream == Some(Stream::Twister)))),
            ("need_twister", []) => self.stream_of(Stream::Twister).map(|_| Value::NONE),
            ("stream_state", [dtype, count]) => self.state(dtype, count),
            _ => return None,
        })
    }

    fn stream_of(&self, least: Stream) -> Flow<Part> {
        if !self.has_heap() {
            return Err(unsupported("drawing from `np.random` or `random` in a kernel"));
        }
        self.stream
            .filter(|_| self.options.stream >= Some(least))
            .ok_or_else(|| Revision::Provide(least).into())
    }

    fn state(&self, dtype: &Value, count: &Value) -> Flow {
        let element = as_dtype(&dtype.ty).ok_or(Stop::Declined)?;
        Ok(self.contiguous(element, self.stream_of(Stream::Counter)?, self.ir.int(0), &count.parts).into())
    }

    /// Nothing unless an earlier walk found that the loop at `site` draws.
    pub(super) fn fork_stream(&mut self, site: Site, count: Part) -> Flow<Option<Fork>> {
        let drawn = |lesson: &Lesson| if let Lesson::Draws(stream) = *lesson { Some(stream) } else { None };
        let Some(stream) = self.lessons(site).iter().filter_map(drawn).max() else { return Ok(None) };
        let name = if stream == Stream::Counter { "treadle.fork_counters" } else { "treadle.fork_twisters" };
        Ok(Some(Fork { stream, origin: self.call_named(name, vec![Value::int(count)])? }))
    }

    /// Gives the iteration at `position` its stream.
    pub(super) fn start_stream(&mut self, fork: &Fork, outside: &Outside, position: Part) -> Flow<()> {
        let arguments = vec![self.import(outside, &fork.origin), Value::int(position)];
        let state = match fork.stream {
            Stream::Counter => {
                let words = self.call_named("treadle.own_counters", arguments)?.parts;
                let state = self.ir.compute(
                    Op::Private { item_bytes: 8, count: words.len() as u32 },
                    &[],
                    Scalar::Ptr,
                );
                for (offset, word) in (0..).step_by(8).zip(words) {
                    self.ir.emit(Op::Store, &[state, self.ir.int(offset), word], &[]);
                }
                state
            }
            Stream::Twister => Array::of(&self.call_named("treadle.own_twisters", arguments)?)?.buffer,
        };
        (self.options.stream, self.stream) = (Some(fork.stream), Some(state));
        Ok(())
    }
}
