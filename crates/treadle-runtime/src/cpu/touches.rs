//! Makes host code say what memory it is about to use, since a device may have the contents.
//!
//! A *touch* is a native call with a buffer, a byte offset, a number of bytes (zero for all of the buffer) and
//! whether they will be written. It holds until the next launch, so a loop with none touches ahead of time.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use treadle_ir::{Function, Inst, Module, NativeId, Op, Region, Scalar, Value};
use treadle_opt::{Inside, Prepared, Root, Roots, reaches, replace};

pub(super) fn add_touches(kernel: &mut Prepared, touch: NativeId) {
    kernel.entry = with_touches(&kernel.entry, &kernel.module, touch);
    for &id in &kernel.called {
        kernel.module.functions[id] = with_touches(&kernel.module.functions[id], &kernel.module, touch);
    }
}

fn with_touches(function: &Function, module: &Module, touch: NativeId) -> Function {
    let roots = Roots::new(function, false);
    let mut places = Places { function, module, roots, touches: FxHashMap::default() };
    places.region(function.body, &mut Vec::new());
    replace(function, |copier, builder, inst| {
        for &(buffer, is_written) in places.touches.get(&inst)? {
            let (offset, bytes) = match function.accessed(inst) {
                Some(ty) => (copier.value(builder, function[inst].args[1]), ty.scalar.bytes() * ty.lanes),
                None => (builder.int(0), 0),
            };
            let operands = [
                copier.value(builder, buffer),
                offset,
                builder.int(bytes.into()),
                builder.int(is_written.into()),
            ];
            builder.emit(Op::Native(touch), &operands, &[Scalar::I64.into()]);
        }
        None
    })
}

struct Places<'a> {
    function: &'a Function,
    module: &'a Module,
    roots: Roots,
    /// What comes in front of an access or a loop: buffers, and whether they are written.
    touches: FxHashMap<Inst, SmallVec<[(Value, bool); 2]>>,
}

impl Places<'_> {
    /// `loops` are those around the region that launch nothing, outermost first.
    fn region(&mut self, region: Region, loops: &mut Vec<(Inst, Inside)>) {
        let function = self.function;
        for &inst in &function[region].insts {
            let (op, depth) = (function[inst].op, loops.len());
            if op.is_access() && self.may_be_mirrored(function[inst].args[0]) {
                let touch = (function[inst].args[0], op != Op::Load);
                let place =
                    loops.iter().find(|(_, inside)| !inside.contains(touch.0)).map_or(inst, |it| it.0);
                let known = self.touches.entry(place).or_default();
                known.extend((!known.contains(&touch)).then_some(touch));
            }
            if let Op::Loop(body) | Op::For(body) = op
                && !function.contains(body, &|op| self.may_launch(op))
            {
                loops.push((inst, Inside::new(function, body)));
            }
            op.regions().into_iter().for_each(|nested| self.region(nested, loops));
            loops.truncate(depth);
        }
    }

    fn may_be_mirrored(&self, buffer: Value) -> bool {
        self.roots.of(buffer).iter().any(|&root| match root {
            Root::Made(inst) => {
                matches!(self.function[inst].op, Op::Allocate { contents, .. } if !contents.holds_buffers())
            }
            other => other != Root::Data,
        })
    }

    fn may_launch(&self, op: Op) -> bool {
        match op {
            Op::Call(callee) => {
                reaches(self.module, callee, &|function, inst| matches!(function[inst].op, Op::Launch(_)))
            }
            _ => matches!(op, Op::Launch(_)),
        }
    }
}
