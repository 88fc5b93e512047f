//! Regions, loops, calls and barriers. Every jump goes forwards, to the end of a region around it.

use treadle_ir::{Exit, FuncId, Inst, Op, Region, Scalar, Scope, Value};
use treadle_opt::ranges::Interval;

use super::Printer;
use super::dialect::fill;

impl Printer<'_> {
    pub(super) fn region(&mut self, region: Region) {
        let function = self.function;
        function[region].insts.iter().for_each(|&inst| self.inst(inst));
        let Exit::Leave(target, values) = &function[region].exit else { return };
        let values = self.operands(values);
        if *target == function.body {
            return self.finish(&values);
        }
        for (name, value) in self.joined[*target].clone().into_iter().zip(values) {
            self.line(&format!("{name} = {value};"));
        }
        if *target != region {
            self.line(&format!("goto after_{target};"));
        }
    }

    fn finish(&mut self, values: &[String]) {
        let is_this = |&&id: &&FuncId| std::ptr::eq(&self.lowered.module.functions[id], self.function);
        let values = if values.is_empty() { "0".into() } else { values.join(", ") };
        match self.lowered.called.iter().find(is_this) {
            Some(id) => self.line(&format!("{{ of_{id} results = {{{values}}}; return results; }}")),
            None => self.line("return;"),
        }
    }

    fn inst(&mut self, inst: Inst) {
        let (function, data) = (self.function, &self.function[inst]);
        let args = self.operands(&data.args);
        match data.op {
            Op::If(then, otherwise) => {
                self.declare_results(inst);
                let condition = match [then, otherwise].map(|arm| function[arm].is_cold) {
                    [true, false] => format!("__builtin_expect({}, 0)", args[0]),
                    [false, true] => format!("__builtin_expect({}, 1)", args[0]),
                    _ => args[0].clone(),
                };
                self.braces(&format!("if ({condition}) "), |this| this.region(then));
                if !function[otherwise].insts.is_empty()
                    || function[otherwise].exit != Exit::Leave(otherwise, Default::default())
                {
                    self.braces("else ", |this| this.region(otherwise));
                }
                self.label(then);
                self.label(otherwise);
            }
            Op::Block(body) => {
                self.declare_results(inst);
                self.region(body);
                self.label(body);
            }
            Op::Loop(body) => self.repeat(body, "for (;;) ", None, &args),
            Op::For(body) => self.count(inst, body, &args),
            Op::Call(callee) => {
                self.declare(format!("of_{callee}"), format!("from_{inst}"));
                self.line(&format!("from_{inst} = {callee}({});", args.join(", ")));
                for (number, &result) in data.results.iter().enumerate() {
                    self.define(result, &format!("from_{inst}.r{number}"));
                }
            }
            Op::Barrier(_) | Op::Vote(_) | Op::Shuffle => self.collective(inst, args),
            Op::Get(variable) => {
                self.declare_variable(variable, data.results[0]);
                self.define(data.results[0], &format!("x{variable}"));
            }
            Op::Set(variable) => {
                self.declare_variable(variable, data.args[0]);
                self.line(&format!("x{variable} = {};", args[0]));
            }
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Fma | Op::Select | Op::Cast | Op::Bitcast => {
                let expression = self.arithmetic(inst, &args);
                self.define(data.results[0], &expression);
            }
            _ => self.memory(inst, &args),
        }
    }

    fn braces(&mut self, head: &str, fill: impl FnOnce(&mut Self)) {
        self.line(&format!("{head}{{"));
        self.depth += 1;
        fill(self);
        self.depth -= 1;
        self.line("}");
    }

    fn declare_variable(&mut self, variable: u32, like: Value) {
        let ty = self.ty(self.function.scalar(like));
        self.declare(ty, format!("x{variable} = 0"));
    }

    fn label(&mut self, region: Region) {
        if self.leavers[region].iter().any(|&leaver| leaver != region) {
            self.line(&format!("after_{region}:;"));
        }
    }

    fn declare_results(&mut self, inst: Inst) {
        let data = &self.function[inst];
        data.results.iter().for_each(|&result| self.declare_value(result));
        for region in data.op.regions() {
            self.joined[region] = data.results.iter().map(Value::to_string).collect();
        }
    }

    /// A counter that fits 32 bits has no more, whatever the index's type.
    fn count(&mut self, inst: Inst, body: Region, args: &[String]) {
        let [start, stop, step] = [0, 1, 2].map(|position| self.operand_range(inst, position));
        let past_stop = Interval::point(stop.high - 1 + step.high);
        let fits = [start, stop, step, past_stop].into_iter().all(|range| range.fits(Scalar::I32));
        let (ty, counter) =
            (if fits { "i32" } else { "i64" }, format!("at_{}", self.function[body].params[0]));
        let [start, stop, step] = [0, 1, 2].map(|position| format!("({ty}){}", args[position]));
        self.declare(ty.into(), counter.clone());
        let head = format!("for ({counter} = {start}; {counter} < {stop}; {counter} += {step}) ");
        self.repeat(body, &head, Some(counter), &args[3..]);
        for (&result, name) in self.function[inst].results.iter().zip(self.joined[body].clone()) {
            self.define(result, &name);
        }
    }

    /// Each trip starts by copying the carried variables, so that its exit can assign them in any order.
    fn repeat(&mut self, body: Region, head: &str, counter: Option<String>, initial: &[String]) {
        let params = &self.function[body].params;
        for (&param, value) in params[usize::from(counter.is_some())..].iter().zip(initial) {
            let ty = self.ty(self.function.scalar(param));
            self.declare(ty, format!("next_{param}"));
            self.line(&format!("next_{param} = {value};"));
            self.joined[body].push(format!("next_{param}"));
        }
        self.braces(head, |this| {
            for (&param, name) in params.iter().zip(counter.into_iter().chain(this.joined[body].clone())) {
                this.define(param, &name);
            }
            this.region(body);
            this.label(body);
        });
    }

    fn collective(&mut self, inst: Inst, mut args: Vec<String>) {
        let (data, meetings) = (&self.function[inst], self.lowered.meetings);
        let warps = self.table.warps.as_ref().filter(|_| meetings.has_warps);
        let template = match (data.op, warps, &self.table.groups) {
            (Op::Barrier(Scope::Warp), Some(warps), _) => warps.barrier,
            (Op::Vote(Scope::Warp), Some(warps), _) => warps.vote,
            (Op::Shuffle, Some(warps), _) => warps.shuffle,
            (Op::Vote(_), _, Some(groups)) => groups.count,
            (_, _, Some(groups)) if meetings.may_be_skipped => groups.loose_barrier,
            _ => self.table.barrier,
        };
        // It is the last operand only if there was no mask.
        args.extend(warps.map(|warps| warps.present.into()));
        let text = fill(template, &Vec::from_iter(args.iter().map(String::as_str)));
        match data.results.first() {
            Some(&result) => self.define(result, &text),
            None => self.line(&format!("{text};")),
        }
    }
}
