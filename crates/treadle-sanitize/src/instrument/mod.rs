//! The pass that adds the tests.

mod access;
mod clock;
mod waits;

use smallvec::SmallVec;
use treadle_ir::{
    Atomic, Binary, Compare, Function, Inst, LocalId, LocalMemory, Message, MessageId, Module, Op, Piece,
    Reach, Scalar, Span, Value, Values,
};
use treadle_opt::{Builder, Copier, Prepared, Root, Roots, keep_in_registers};

use self::access::{Plane, Test};
use self::clock::Clock;
use self::waits::Waits;
use crate::judge::Event;
use crate::lists::listed_buffers;
use crate::phases::Phases;
use crate::shadow::Scheme;
use crate::subject::{Class, Features, Source, Subject, accessed_bytes, barrier_scope};

pub struct Instrumented {
    /// It takes the [`crate::Shadow::words`].
    pub kernel: Prepared,
    /// What it prints with this message, or a later one, is for [`crate::Judge::hear`].
    pub first_message: MessageId,
    pub scheme: Scheme,
    pub(crate) source: Source,
    pub(crate) features: Features,
    pub(crate) sites: Vec<Site>,
}

/// An access or a fence.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub(crate) span: Span,
    pub(crate) op: Op,
}

impl Subject {
    pub fn instrument(&self, scheme: &Scheme) -> Instrumented {
        let mut kernel = self.kernel.clone();
        kernel.arguments.extend(scheme.arguments(self));
        let words = Vec::from_iter(kernel.argument_words().skip(self.kernel.arguments.len()).map(|it| it.0));
        kernel.shadow_words = words[2]..words[words.len() - 1];
        let mut plane_words = words[2..].iter();
        let planes = scheme.watches.iter().map(|watch| {
            watch.planes().zip(&mut plane_words).map(|(class, &word)| Plane { class, word }).collect()
        });
        let first_message = kernel.module.messages.next_key();
        let warp_clock =
            self.features.has_warp_barriers.then(|| kernel.module.locals.push(LocalMemory::Bytes(8)));
        let mut pass = Pass {
            subject: self,
            scheme,
            origin_word: words[0],
            counter_word: words[1],
            warp_clock,
            planes: planes.collect(),
            module: &mut kernel.module,
            sites: Vec::new(),
        };
        for &id in &self.kernel.called {
            pass.module.functions[id] = pass.function(&self.kernel.module.functions[id], true);
        }
        kernel.entry = pass.function(&self.kernel.entry, false);
        let sites = pass.sites;
        Instrumented {
            kernel,
            first_message,
            scheme: scheme.clone(),
            source: self.source,
            features: self.features,
            sites,
        }
    }
}

struct Pass<'a> {
    subject: &'a Subject,
    scheme: &'a Scheme,
    origin_word: u32,
    counter_word: u32,
    /// The group's latest time, for kernels in which its members' times can differ.
    warp_clock: Option<LocalId>,
    /// For each memory.
    planes: Vec<SmallVec<[Plane; 4]>>,
    module: &'a mut Module,
    sites: Vec<Site>,
}

impl Pass<'_> {
    /// A function that is called takes its caller's clock after its own parameters.
    fn function(&mut self, source: &Function, is_called: bool) -> Function {
        let (mut builder, params) = Builder::with_params(source);
        let clock = Clock::new(&mut builder, self, is_called);
        let (roots, uses) = (Roots::new(source, false), source.use_counts());
        let phases = Phases::new(source, is_called);
        let listed = listed_buffers(&self.subject.kernel, source);
        // Groups with a grid barrier take turns.
        let waits =
            (!self.subject.features.has_grid_barriers).then(|| Waits::new(&mut builder, source)).flatten();
        let mut rule = |copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst| {
            let data = &source[inst];
            if let Some(waits) = &waits
                && let args = copier.args(builder, inst)
                && let Some(is_stuck) = waits.watch(builder, inst, &args)
            {
                builder.when(is_stuck, |builder| {
                    builder.mark_cold();
                    let (site, event) = (self.site(builder, data.op), builder.int(Event::Deadlock as i64));
                    let nothing = builder.int(0);
                    self.tell(builder, &clock, event, site, nothing, &[]);
                });
            }
            let Some(class) = Class::of(data.op) else { return self.other(copier, builder, &clock, inst) };
            if self.subject.features.writes_to_lists && listed.contains(&data.args[0]) {
                self.list_access(copier, builder, &clock, inst);
                return None;
            }
            let is_used = data.results.iter().any(|&result| uses[result] > 0);
            Some(self.access(copier, builder, &clock, (&roots, &phases), (inst, class, is_used)))
        };
        let results =
            Copier::new(source).inline(&mut builder, &mut rule, source.body, &params, &source.results);
        self.tell_evidence(&mut builder, &clock);
        builder.leave(builder.function.body, &results);
        keep_in_registers(builder.finish())
    }

    fn other(
        &mut self,
        copier: &Copier<'_>,
        builder: &mut Builder,
        clock: &Clock,
        inst: Inst,
    ) -> Option<Values> {
        let data = &copier.source[inst];
        let (mut args, results) = (copier.args(builder, inst), copier.source.types(&data.results));
        match data.op {
            Op::Print(message) if matches!(self.subject.source, Source::Loop { marker, .. } if marker == message) =>
            {
                self.tell_evidence(builder, clock);
                clock.start_iteration(builder, args[0]);
                Some(Values::new())
            }
            Op::Call(callee) if self.subject.kernel.called.contains(&callee) => {
                args.extend(clock.readings(builder));
                Some(builder.emit(data.op, &args, &results))
            }
            Op::Fence(reach) => {
                clock.count_fence(builder);
                let (site, reaches_far) =
                    (self.site(builder, data.op), builder.int((reach != Reach::Group).into()));
                let event = builder.int(Event::Fence as i64);
                self.tell(builder, clock, event, site, reaches_far, &[]);
                None
            }
            op if let Some(scope) = barrier_scope(op) => {
                Some(clock.pass_barrier(builder, scope, |builder| builder.emit(op, &args, &results)))
            }
            op if self.subject.asks_for_thread(op) => {
                let thread = clock.thread(builder)?;
                // The call stays, since it keeps the iterations of one thread out of one gang.
                builder.emit(op, &args, &results);
                Some(thread.alone())
            }
            _ => None,
        }
    }

    fn access(
        &mut self,
        copier: &Copier<'_>,
        builder: &mut Builder,
        clock: &Clock,
        (roots, phases): (&Roots, &Phases),
        (inst, class, is_used): (Inst, Class, bool),
    ) -> Values {
        let (data, args) = (&copier.source[inst], copier.args(builder, inst));
        let results = builder.emit(data.op, &args, &copier.source.types(&data.results));
        let site = self.site(builder, data.op);
        for number in self.subject.reached_through(roots, data.args[0]) {
            let (memory, watch) = (&self.subject.memories[number], self.scheme.watches[number]);
            let start = builder.bitcast(args[0], Scalar::I64);
            let is_this = if roots.of(data.args[0]) == [memory.root] {
                builder.number(Scalar::Bool, 1)
            } else {
                let buffer = match memory.root {
                    Root::Local(id) => builder.local(id),
                    Root::Word(word) => builder.word(word, Scalar::Ptr),
                    _ => continue,
                };
                let expected = builder.bitcast(buffer, Scalar::I64);
                builder.compare(Compare::Eq, start, expected)
            };
            let test = Test {
                memory: number,
                class,
                phase: phases.of(inst, memory.is_local()),
                site,
                start,
                offset: args[1],
                bytes: accessed_bytes(copier.source, inst).into(),
                needs_contents: class != Class::Write && (is_used || data.op != Op::Atomic(Atomic::Exchange)),
            };
            builder.when(is_this, |builder| {
                self.test(builder, clock, &test);
                if class.is_atomic() && watch.signals {
                    let event = builder.int(if is_used { Event::Observation } else { Event::Update } as i64);
                    let address = test.address(builder);
                    self.tell(builder, clock, event, site, address, &[]);
                }
            });
        }
        results
    }

    fn list_access(&mut self, copier: &Copier<'_>, builder: &mut Builder, clock: &Clock, inst: Inst) {
        let (args, site) = (copier.args(builder, inst), self.site(builder, copier.source[inst].op));
        let (event, start) = (builder.int(Event::ListAccess as i64), builder.bitcast(args[0], Scalar::I64));
        let address = builder.binary(Binary::Add, start, args[1]);
        let bytes = builder.int(accessed_bytes(copier.source, inst).into());
        self.tell(builder, clock, event, site, address, &[bytes]);
    }

    fn tell_evidence(&mut self, builder: &mut Builder, clock: &Clock) {
        let [is_found, evidence] = clock.evidence(builder);
        if self.scheme.format.keeps_evidence() {
            builder.when(is_found, |builder| {
                builder.mark_cold();
                let event = builder.int(Event::Accusation as i64);
                self.tell(builder, clock, event, 0, evidence, &[]);
            });
        }
    }

    fn site(&mut self, builder: &Builder, op: Op) -> u64 {
        self.sites.push(Site { span: builder.span, op });
        self.sites.len() as u64 - 1
    }

    /// Emits what [`crate::Judge::hear`] takes.
    fn tell(
        &mut self,
        builder: &mut Builder,
        clock: &Clock,
        event: Value,
        site: u64,
        detail: Value,
        rivals: &[Value],
    ) {
        let ([time, group_time], stamp) = (clock.times(builder), clock.stamp(builder, site));
        let operands = [&[event, stamp, time, group_time, detail], rivals].concat();
        let message = Message { exception: None, pieces: vec![Piece::Number(Scalar::I64); operands.len()] };
        builder.emit(Op::Print(self.module.messages.push(message)), &operands, &[]);
    }
}
