//! List and set comprehensions.

use ruff_python_ast::{Comprehension, Expr, ExprCall};
use ruff_text_size::{Ranged, TextRange};

use super::loops::Repetition;
use super::{Flow, Lowering, unsupported};
use crate::containers::Kind;
use crate::syntax::assigned_in;
use crate::value::{Group, Static, Ty, Value};

/// What is done for each item that passes the last clause.
type Sink<'a, L> = dyn Fn(&mut L) -> Flow<()> + 'a;

impl Lowering<'_, '_> {
    pub(super) fn comprehension(
        &mut self,
        kind: Kind,
        range: TextRange,
        element: &Expr,
        clauses: &[Comprehension],
    ) -> Flow {
        if clauses.iter().any(|clause| clause.is_async) {
            return Err(unsupported("`async for`"));
        }
        let container = self.new_container(kind, range)?;
        let iterable = self.iterable(&clauses[0].iter)?;
        // What `:=` assigns belongs to the function, but the targets are the comprehension's own.
        let conditions = clauses.iter().flat_map(|clause| &clause.ifs);
        let carried = self.slots(&conditions.chain([element]).flat_map(assigned_in).collect::<Vec<_>>());
        let (outer_names, outer_variables) = (self.scoped.len(), self.variables.len());
        for name in clauses.iter().flat_map(|clause| assigned_in(&clause.target)) {
            self.scoped.push((name.clone(), self.variables.len()));
            self.variables.push(Value::UNBOUND);
        }
        let filled = match clauses {
            [clause] if kind == Kind::List && clause.ifs.is_empty() && !self.resizes(clause.range) => {
                self.fill_list(&container, element, clause, iterable, carried)
            }
            _ => self.clauses(clauses, iterable, &carried, &|this| {
                let item = this.nullable(element)?;
                this.call_named("treadle.put", vec![container.clone(), item]).map(drop)
            }),
        };
        self.scoped.truncate(outer_names);
        self.variables.truncate(outer_variables);
        filled.map(|()| container)
    }

    /// The result of `call`, if it is `np.array([... for ...])`, which can keep the list's own memory.
    pub(super) fn array_comprehension(&mut self, callee: &Value, call: &ExprCall) -> Option<Flow> {
        let (Ty::Static(Static::Named { name, .. }), [list @ Expr::ListComp(_)]) =
            (&callee.ty, &*call.arguments.args)
        else {
            return None;
        };
        (matches!(&**name, "numpy.array" | "numpy.asarray") && call.arguments.keywords.is_empty())
            .then(|| self.expression(list).and_then(|list| self.call_named("treadle.adopt", vec![list])))
    }

    /// With its length known beforehand, a list is filled as an array would be.
    fn fill_list(
        &mut self,
        list: &Value,
        element: &Expr,
        clause: &Comprehension,
        iterable: Value,
        carried: Vec<usize>,
    ) -> Flow<()> {
        let count = self.at(clause.iter.range(), |this| this.iteration_count(&iterable))?;
        let block = self.reallocate(list, count)?;
        let numbered = Value::group(Group::Enumerate, [iterable, Value::int(self.ir.int(0))]);
        self.iterate(&Repetition::new(clause.range, carried), &clause.iter, &numbered, &|this, pair, _| {
            let mut pair = pair.items();
            this.assign(&clause.target, pair.swap_remove(1))?;
            let item = this.nullable(element)?;
            this.at(element.range(), |this| this.store_item(list, block, pair[0].parts[0], item))
        })?;
        self.set_first_length(list, count);
        Ok(())
    }

    /// `iterable` is that of the first clause.
    fn clauses(
        &mut self,
        clauses: &[Comprehension],
        iterable: Value,
        carried: &[usize],
        sink: &Sink<Self>,
    ) -> Flow<()> {
        let clause = &clauses[0];
        self.iterate(
            &Repetition::new(clause.range, carried.into()),
            &clause.iter,
            &iterable,
            &|this, item, next| {
                this.assign(&clause.target, item)?;
                for test in &clause.ifs {
                    let condition = this.condition(test)?;
                    this.branch(condition, |_| Ok(()), |this| Err(this.jump(next)))?;
                }
                let Some(inner) = clauses.get(1) else { return sink(this) };
                let iterable = this.iterable(&inner.iter)?;
                this.clauses(&clauses[1..], iterable, carried, sink)
            },
        )
    }
}
