//! How long allocations live: small ones that stay in their place go on the stack, and the rest are freed
//! by the next allocation after their last use.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use treadle_ir::{Binary, Contents, Function, Inst, LoopBounds, Module, Op, Region, Scalar, Value, Values};

use crate::calls::may_keep;
use crate::roots::{Root, Roots};
use crate::{Builder, Inside, allocates, replace};

/// The most bytes of one allocation that go on the stack, and of all those of a function.
const LARGEST: u32 = 2 << 10;
const ROOM: u32 = 32 << 10;
/// Where more buffers than this are live, only some allocations outside loops name them all. The garbage
/// that waits is then a small share, and the code stays in proportion.
const NAMED_PER_SITE: usize = 24;
/// A loop with more allocations of its own than this is treated likewise, and also collects as each trip starts.
const MANY_SITES: usize = 64;

/// Makes private memory of each allocation of a small, constant size that stays in its place.
pub fn keep_off_heap(function: Function, module: &Module) -> Function {
    let staying = staying(&function, module);
    if staying.is_empty() {
        return function;
    }
    let mut room = ROOM;
    replace(&function, |_, builder, inst| {
        let Op::Allocate { item_bytes, contents } = function[inst].op else { return None };
        let count = u32::try_from(function.as_int(function[inst].args[0])?).ok()?;
        let bytes = count
            .checked_mul(item_bytes)
            .filter(|bytes| staying.contains(&inst) && (1..=LARGEST).contains(bytes))?;
        room = room.checked_sub(bytes)?;
        let buffer = builder.emit(Op::Private { item_bytes, count }, &[], &[Scalar::Ptr.into()]);
        if contents == Contents::Zeros {
            let (bytes, unit) = (builder.int(bytes.into()), 1 << item_bytes.trailing_zeros().min(3));
            clear(builder, buffer[0], bytes, unit);
        }
        Some(buffer)
    })
}

/// The allocations that do not outlive the function, and are dead when they are next made.
fn staying(function: &Function, module: &Module) -> Vec<Inst> {
    let mut staying = Vec::new();
    function.walk(function.body, &mut |inst| match function[inst].op {
        Op::Allocate { contents, .. } if !contents.holds_buffers() => staying.push(inst),
        _ => {}
    });
    // Each level of a recursion would pay for their room.
    if staying.is_empty() || function.contains(function.body, &|op| op == Op::HasStack) {
        return Vec::new();
    }
    let roots = Roots::new(function, false);
    let mut escape = |values: &[Value], is_affected: &dyn Fn(Inst) -> bool| {
        for root in values.iter().flat_map(|&value| roots.of(value)) {
            staying.retain(|&inst| *root != Root::Made(inst) || !is_affected(inst));
        }
    };
    function.walk(function.body, &mut |inst| {
        let data = &function[inst];
        match data.op {
            Op::Store => escape(&data.args[2..], &|_| true),
            Op::Call(callee) if may_keep(module, callee) => escape(&data.args, &|_| true),
            Op::Loop(body) | Op::For(body) if function.has_buffer(&data.args) => {
                let inside = Inside::new(function, body);
                escape(&function[body].params, &|made| inside.contains(function[made].results[0]));
            }
            _ => {}
        }
    });
    function.leavers()[function.body]
        .iter()
        .for_each(|&leaver| escape(function[leaver].exit.values(), &|_| true));
    staying
}

fn clear(builder: &mut Builder, buffer: Value, bytes: Value, unit: u32) {
    let zero = builder.number(Scalar::int(8 * unit, false), 0);
    // Constant offsets let a small array become plain values.
    if let Some(bytes) = builder.function.as_int(bytes).filter(|&bytes| bytes <= 32 * i128::from(unit)) {
        for offset in (0..bytes as i64).step_by(unit as usize) {
            let offset = builder.int(offset);
            builder.store(buffer, offset, zero);
        }
        return;
    }
    let range = [builder.int(0), bytes, builder.int(unit.into())];
    let bounds =
        LoopBounds { is_short: true, is_rising: true, is_independent: true, ..LoopBounds::default() };
    builder.count(&range, bounds, |builder, offset| {
        builder.store(buffer, offset[0], zero);
        Values::new()
    });
}

/// Puts a `Collect` in front of each allocation, and lets those that stay in their place use the stack when they
/// turn out to be small. An entry's frame is all that its thread has allocated.
pub fn collect_garbage(function: &Function, module: &Module, is_entry: bool) -> Option<Function> {
    let mut spans = Spans {
        function,
        module,
        now: 0,
        lives: SecondaryMap::new(),
        loops: Vec::new(),
        sites: FxHashMap::default(),
        heads: FxHashMap::default(),
    };
    spans.region(function.body);
    let Spans { lives, sites, heads, .. } = spans;
    (!sites.is_empty()).then_some(())?;
    let roots = Roots::new(function, false);
    let may_be_on_heap = |buffer| {
        roots.of(buffer).iter().any(|root| match *root {
            Root::Made(inst) => matches!(function[inst].op, Op::Allocate { .. }),
            other => other == Root::Unknown,
        })
    };
    let lives: Vec<_> = lives
        .iter()
        .filter_map(|(buffer, life)| Some((buffer, (*life)?)).filter(|_| may_be_on_heap(buffer)))
        .collect();
    let mut sites_to_skip = 0;
    let (mut mark, mut room, staying) = (None, ROOM, staying(function, module));
    Some(replace(function, |copier, builder, inst| {
        // The first instruction comes before all others.
        let mark = *mark.get_or_insert_with(|| match is_entry {
            true => builder.int(0),
            false => builder.emit(Op::Mark, &[], &[Scalar::I64.into()])[0],
        });
        let named_at = |builder: &mut Builder, time: u32| -> Values {
            let wanted = match function[inst].op {
                Op::Allocate { item_bytes, .. } if !heads.contains_key(&inst) => {
                    let count = copier.value(builder, function[inst].args[0]);
                    builder.binary_with(Binary::Mul, count, item_bytes.into())
                }
                _ => builder.int(i64::MAX),
            };
            let live = lives.iter().filter(|(_, (born, last_used))| (*born + 1..=*last_used).contains(&time));
            [mark, wanted].into_iter().chain(live.map(|&(buffer, _)| copier.value(builder, buffer))).collect()
        };
        if let Some(&time) = heads.get(&inst) {
            let args = named_at(builder, time);
            builder.emit(Op::Collect, &args, &[]);
        }
        let &Site { time, must_collect } = sites.get(&inst)?;
        let args = (must_collect || sites_to_skip == 0).then(|| named_at(builder, time));
        sites_to_skip = args.as_ref().map_or_else(|| sites_to_skip - 1, |args| args.len() / NAMED_PER_SITE);
        let (op, operands, types) =
            (function[inst].op, copier.args(builder, inst), function.types(&function[inst].results));
        let on_heap = |builder: &mut Builder| {
            if let Some(args) = &args {
                builder.emit(Op::Collect, args, &[]);
            }
            builder.emit(op, &operands, &types)
        };
        let (Op::Allocate { item_bytes, contents }, true) = (op, staying.contains(&inst) && room >= LARGEST)
        else {
            return Some(on_heap(builder));
        };
        room -= LARGEST;
        let most = builder.int((LARGEST / item_bytes.max(1)).into());
        let is_small = builder.is_within(operands[0], most);
        let on_stack = |builder: &mut Builder| {
            let buffer = builder.emit(Op::Stack(LARGEST), &[], &types);
            if contents == Contents::Zeros {
                let bytes = builder.binary_with(Binary::Mul, operands[0], item_bytes.into());
                clear(builder, buffer[0], bytes, 8);
            }
            buffer
        };
        Some(builder.choose(is_small, &types, on_stack, on_heap))
    }))
}

/// Numbers the instructions in order, and finds when each buffer is defined and last used.
struct Spans<'a> {
    function: &'a Function,
    module: &'a Module,
    now: u32,
    lives: SecondaryMap<Value, Option<(u32, u32)>>,
    /// Those around here, outermost first.
    loops: Vec<Loop>,
    sites: FxHashMap<Inst, Site>,
    /// The first instruction of each loop that has many sites, with its time.
    heads: FxHashMap<Inst, u32>,
}

#[derive(Default)]
struct Loop {
    start: u32,
    /// The older buffers that it uses, which last to its end.
    used: Vec<Value>,
    /// Those that are in no inner loop.
    sites: Vec<Inst>,
}

/// Where something is allocated.
struct Site {
    time: u32,
    /// Whether a loop could otherwise come back here with no collection in between.
    must_collect: bool,
}

impl Spans<'_> {
    fn define(&mut self, values: &[Value]) {
        for &buffer in values.iter().filter(|&&value| self.function.scalar(value) == Scalar::Ptr) {
            self.lives[buffer] = Some((self.now, self.now));
        }
    }

    fn use_now(&mut self, values: &[Value]) {
        for &value in values {
            let Some((born, last_used)) = &mut self.lives[value] else { continue };
            *last_used = self.now;
            if let Some(around) = self.loops.iter_mut().find(|it| it.start > *born) {
                around.used.push(value);
            }
        }
    }

    fn repeated(&mut self, body: Region) {
        self.now += 1;
        self.loops.push(Loop { start: self.now, ..Loop::default() });
        self.region(body);
        let Loop { start, used, sites } = self.loops.pop().unwrap_or_default();
        self.use_now(&used);
        if sites.len() > MANY_SITES {
            self.heads.insert(self.function[body].insts[0], start + 1);
            sites
                .iter()
                .for_each(|site| _ = self.sites.entry(*site).and_modify(|it| it.must_collect = false));
        }
    }

    fn region(&mut self, region: Region) {
        let function = self.function;
        self.define(&function[region].params);
        for &inst in &function[region].insts {
            let data = &function[inst];
            self.now += 1;
            self.use_now(&data.args);
            if allocates(self.module, data.op) {
                self.sites.insert(inst, Site { time: self.now, must_collect: !self.loops.is_empty() });
                self.loops.last_mut().into_iter().for_each(|around| around.sites.push(inst));
            }
            if let Op::Loop(body) | Op::For(body) = data.op {
                self.repeated(body);
            } else {
                data.op.regions().into_iter().for_each(|nested| self.region(nested));
            }
            self.define(&data.results);
        }
        self.now += 1;
        self.use_now(function[region].exit.values());
    }
}
