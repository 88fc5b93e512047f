//! Sweeps: code that becomes a function of its own, and is launched for every index of a box.

use std::cell::RefCell;
use std::mem::{replace, swap, take};

use ruff_python_ast::StmtFor;
use rustc_hash::FxHashMap;
use treadle_ir::{Argument, Exit, Function, Op, Scalar, Sweep, SweepId, Values};

use super::{Flow, Lowering};
use crate::builder::Builder;
use crate::updates::Mentions;
use crate::value::{Part, Ty, Value};
use crate::variables::Variables;

/// The function around a sweep that is being lowered, and what it passes in.
pub(super) struct Outside {
    ir: RefCell<Builder>,
    passed: RefCell<Vec<Passed>>,
    /// The position there of each argument, by its outer parts.
    positions: RefCell<FxHashMap<(Argument, Values), usize>>,
}

struct Passed {
    argument: Argument,
    outer: Values,
    inner: Values,
}

impl Lowering<'_, '_> {
    /// Launches `body`, which takes an index for each of `sizes`. It sees copies of the variables that
    /// `syntax` can read, and cannot jump out. Other values from outside must be imported.
    pub(super) fn sweep(
        &mut self,
        syntax: &StmtFor,
        sizes: &[Part],
        body: impl FnOnce(&mut Self, &Outside, &[Part]) -> Flow<()>,
    ) -> Flow<SweepId> {
        let mut code = Function::new(&*self.function.definition.name);
        (code.is_library, code.is_strict) = (self.is_library(), !self.options.may_fuse);
        let region = code.body;
        let indices: Vec<Part> = sizes.iter().map(|_| code.add_param(region, Scalar::I64)).collect();
        let inner = Builder::new(code, self.ir.span);
        let (passed, positions) = Default::default();
        let outside = Outside { ir: replace(&mut self.ir, inner).into(), passed, positions };

        let mut slots = self.slots(&Mentions::in_loop(syntax).names);
        slots.extend(self.function.definition.lives().captured());
        slots.sort_unstable();
        slots.dedup();
        let mut variables = Variables::unbound(self.variables.len());
        slots.into_iter().for_each(|slot| variables[slot] = self.import(&outside, &self.variables[slot]));
        let variables = replace(&mut self.variables, variables);
        let around = (take(&mut self.labels), take(&mut self.loops), self.options, self.stream.take());
        (self.options.is_parallel, self.options.stream) = (false, None);
        self.options.is_offloaded = self.compiler.target != crate::Target::Cpu;
        let ended = self.within(region, |this| body(this, &outside, &indices));
        (self.labels, self.loops, self.options, self.stream) = around;
        self.variables = variables;
        let mut code = replace(&mut self.ir, outside.ir.into_inner()).finish();
        if ended?.is_some() {
            code[region].exit = Exit::Leave(region, Values::new());
        }

        let uses = code.use_counts();
        let mut passed = outside.passed.into_inner();
        passed.retain(|passed| passed.inner.iter().any(|&part| uses[part] > 0));
        let (mut params, mut args, mut arguments) = (Values::from(indices), sizes.to_vec(), Vec::new());
        for Passed { argument, outer, inner } in passed {
            params.extend(inner);
            args.extend(outer);
            arguments.push(argument);
        }
        code[region].params = params;
        let module = &mut self.compiler.module;
        let function = module.functions.push(code);
        let sweep = module.sweeps.push(Sweep { function, rank: sizes.len(), arguments, is_coarse: false });
        self.ir.emit(Op::Launch(sweep), &args, &[]);
        Ok(sweep)
    }

    /// A value of the function outside, as the sweep sees it. What is constant stays so.
    pub(super) fn import(&self, outside: &Outside, value: &Value) -> Value {
        let (outer_ir, mut passed) = (outside.ir.borrow(), outside.passed.borrow_mut());
        let mut pass = |argument, outer: &[Part]| {
            let position =
                *outside.positions.borrow_mut().entry((argument, outer.into())).or_insert_with(|| {
                    let mut code = self.ir.function();
                    let body = code.body;
                    let inner =
                        outer.iter().map(|&part| code.add_param(body, outer_ir.scalar(part))).collect();
                    passed.push(Passed { argument, outer: outer.into(), inner });
                    passed.len() - 1
                });
            let inner = &passed[position].inner;
            let seen =
                |(&outer, &inner)| outer_ir.as_constant(outer).map_or(inner, |it| self.ir.constant(it));
            let mut parts: Values = outer.iter().zip(inner).map(seen).collect();
            // A launch may move an array's offset into its buffer, so even a constant one changes.
            if matches!(argument, Argument::Array { .. }) {
                parts[1] = inner[1];
            }
            parts
        };
        let (mut rest, mut parts) = (&value.parts[..], smallvec::SmallVec::new());
        for argument in arguments(&value.ty) {
            let width = argument.operand_count();
            parts.extend(pass(argument, &rest[..width]));
            rest = &rest[width..];
        }
        Value { ty: value.ty.clone(), parts }
    }

    /// Emits code before the launch of the sweep that is being lowered.
    pub(super) fn before_launch<T>(&mut self, outside: &Outside, emit: impl FnOnce(&Self) -> T) -> T {
        swap(&mut self.ir, &mut outside.ir.borrow_mut());
        let result = emit(self);
        swap(&mut self.ir, &mut outside.ir.borrow_mut());
        result
    }
}

fn arguments(ty: &Ty) -> Vec<Argument> {
    match ty {
        Ty::Array(array) => {
            vec![Argument::Array { item_bytes: array.element.bytes(), rank: array.rank.into() }]
        }
        Ty::Group(_, items) => items.iter().flat_map(arguments).collect(),
        Ty::Optional(ty) | Ty::MaybeBound(ty) => {
            [vec![Argument::Scalar(Scalar::Bool)], arguments(ty)].concat()
        }
        _ => ty.scalars().into_iter().map(Argument::Scalar).collect(),
    }
}
