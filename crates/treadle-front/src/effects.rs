//! What finished code does to lists, sets and the launch's words, with the functions that it calls.

use rustc_hash::FxHashSet;
use treadle_ir::{Ambient, Argument, Exit, FuncId, Function, Module, Op, Region, Scalar, Sweep, Value};

/// The library function through which every change of a container's length goes.
const RESIZER: &str = "set_length";

/// Whether running `region` may change the length of any list or set.
pub(crate) fn resizes(module: &Module, function: &Function, region: Region) -> bool {
    reachable(module, function, region).into_iter().any(|id| may_resize(&module.functions[id]))
}

/// Whether `sweep` may resize, or put an array in, a list or a set that it reaches from its arguments.
pub(crate) fn changes_shared(module: &Module, sweep: &Sweep) -> bool {
    let body = &module.functions[sweep.function];
    let mut tracer = Tracer { module, shared: FxHashSet::default(), is_stored: false, is_changed: false };
    let mut params = &body.params()[sweep.rank..];
    for argument in &sweep.arguments {
        if !matches!(argument, Argument::Array { .. }) {
            tracer.mark(sweep.function, params[0]);
        }
        params = &params[argument.operand_count()..];
    }
    let functions = [reachable(module, body, body.body), vec![sweep.function]].concat();
    let mut known = (0, false);
    while known != (tracer.shared.len(), tracer.is_stored) && !tracer.is_changed {
        known = (tracer.shared.len(), tracer.is_stored);
        functions.iter().for_each(|&id| tracer.trace(id));
    }
    tracer.is_changed
}

/// Whether `sweep` may call the runtime's function with this name.
pub(crate) fn calls_native(module: &Module, sweep: &Sweep, name: &str) -> bool {
    let (body, mut is_found) = (&module.functions[sweep.function], false);
    for function in reachable(module, body, body.body).into_iter().map(|id| &module.functions[id]) {
        function.walk(function.body, &mut |inst| {
            is_found |= matches!(function[inst].op, Op::Native(id) if module.natives[id] == name);
        });
    }
    is_found
}

/// The words of the launch that running `region` may read.
pub(crate) fn words_read(module: &Module, function: &Function, region: Region) -> FxHashSet<u32> {
    let callees = reachable(module, function, region).into_iter().map(|id| &module.functions[id]);
    let mut words = FxHashSet::default();
    for (function, region) in callees.map(|callee| (callee, callee.body)).chain([(function, region)]) {
        function.walk(region, &mut |inst| {
            if let Op::Ambient(Ambient::Word(word)) = function[inst].op {
                words.insert(word);
            }
        });
    }
    words
}

/// A function that recursion calls before it is finished has no code yet, and may do anything.
fn may_resize(function: &Function) -> bool {
    let body = &function[function.body];
    (function.is_library && function.name == RESIZER)
        || (body.insts.is_empty() && body.exit == Exit::Unreachable)
}

fn reachable(module: &Module, function: &Function, region: Region) -> Vec<FuncId> {
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending = vec![(function, region)];
    while let Some((function, region)) = pending.pop() {
        function.walk(region, &mut |inst| {
            if let Some(id) = module.callee(function[inst].op).filter(|&id| seen.insert(id)) {
                found.push(id);
                pending.push((&module.functions[id], module.functions[id].body));
            }
        });
    }
    found
}

/// Follows buffers through a sweep, with no regard to order or to which call passes them.
struct Tracer<'m> {
    module: &'m Module,
    shared: FxHashSet<(FuncId, Value)>,
    /// Whether a shared buffer is put in other memory, from which any load may then give it.
    is_stored: bool,
    is_changed: bool,
}

impl Tracer<'_> {
    fn mark(&mut self, id: FuncId, value: Value) {
        if self.module.functions[id].scalar(value) == Scalar::Ptr {
            self.shared.insert((id, value));
        }
    }

    fn pass(&mut self, from: (FuncId, &[Value]), to: (FuncId, &[Value])) {
        // A loop's bounds and its counter come first, so the lists are matched from their ends.
        for (&source, &target) in from.1.iter().rev().zip(to.1.iter().rev()) {
            if self.shared.contains(&(from.0, source)) {
                self.mark(to.0, target);
            }
        }
    }

    fn trace(&mut self, id: FuncId) {
        let (module, function) = (self.module, &self.module.functions[id]);
        let leavers = function.leavers();
        function.walk(function.body, &mut |inst| {
            let data = &function[inst];
            let is_shared = |position: usize| self.shared.contains(&(id, data.args[position]));
            let takes_shared = (0..data.args.len()).any(is_shared);
            match (data.op, module.callee(data.op)) {
                (_, Some(callee)) => {
                    let code = &module.functions[callee];
                    self.is_changed |= takes_shared && may_resize(code);
                    self.pass((id, &data.args), (callee, code.params()));
                    for &region in &code.leavers()[code.body] {
                        self.pass((callee, code[region].exit.values()), (id, &data.results));
                    }
                }
                (Op::Store, _) if function.scalar(data.args[2]) == Scalar::Ptr => {
                    self.is_changed |= is_shared(0);
                    self.is_stored |= takes_shared;
                }
                (Op::Load, _) if self.is_stored => self.mark(id, data.results[0]),
                (Op::Load | Op::Select, _) if takes_shared => self.mark(id, data.results[0]),
                _ => {}
            }
            for nested in data.op.regions() {
                let params = &function[nested].params[..];
                let left = leavers[nested].iter().map(|&region| function[region].exit.values());
                for values in left.chain([&data.args[..]]) {
                    self.pass((id, values), (id, params));
                    self.pass((id, values), (id, &data.results));
                }
            }
        });
    }
}
