//! The ways in which code can get at an array: its variables, whatever they hold, and captured arrays.

use treadle_ir::{Binary, Function, Region};

use super::closures::holds;
use super::{Flow, Lowering};
use crate::effects::words_read;
use crate::value::{Group, Part, Static, Ty, Value};

impl Lowering<'_, '_> {
    /// The arrays in `values`, and the lists that have any. Each is paired with whether it is there at run time.
    pub(super) fn holdings(&self, values: impl IntoIterator<Item = Value>) -> Value {
        let mut pending: Vec<(Part, Value)> = values.into_iter().map(|it| (self.ir.bool(true), it)).collect();
        let (mut found, mut followed) = (Vec::new(), Vec::new());
        while let Some((is_there, value)) = pending.pop() {
            match value.ty {
                Ty::Array(_) | Ty::Container(_) if has_arrays(&value.ty) => {
                    found.push(Value::group(Group::Tuple, [Value::bool(is_there), value]))
                }
                Ty::Static(Static::Variable(slot)) if !followed.contains(&slot) => {
                    followed.push(slot);
                    pending.push((self.ir.bool(true), self.variables[slot].clone()));
                }
                _ if let Some((flag, content)) = value.flagged() => {
                    pending.push((self.ir.binary(Binary::And, is_there, flag), content))
                }
                _ => pending.extend(value.items().into_iter().map(|item| (is_there, item))),
            }
        }
        Value::group(Group::Tuple, found)
    }

    /// The places among the captures of the arrays that `region` uses, with the functions that it calls.
    pub(super) fn captures_used(&self, function: &Function, region: Region) -> Vec<usize> {
        let captures = &self.compiler.captures;
        let mut places: Vec<_> = (0..captures.len()).filter(|&it| has_arrays(&captures[it].ty)).collect();
        if !places.is_empty() {
            let words = words_read(&self.compiler.module, function, region);
            places.retain(|&place| words.contains(&captures[place].first_word));
        }
        places
    }

    /// The [`Self::holdings`] of the captures that an expression reads. With a heap, no such one stays pending.
    pub(super) fn captured_by(&mut self, value: &Value) -> Flow {
        let mut places = Vec::new();
        if !self.has_heap() && self.compiler.captures.iter().any(|capture| has_arrays(&capture.ty)) {
            self.trial(|this| {
                let element = this.map_leaves(value, &mut |this, leaf| Ok(this.load(leaf)))?;
                places = this.captures_used(&this.ir.function(), this.ir.region);
                Ok(element)
            })?;
        }
        let captures: Vec<_> = places.into_iter().map(|place| self.captured(place)).collect();
        Ok(self.holdings(captures))
    }

    pub(super) fn captured(&mut self, place: usize) -> Value {
        let capture = &self.compiler.captures[place];
        let (ty, mut word) = (capture.ty.public(), capture.first_word);
        self.launch_argument(&ty, &mut word)
    }
}

fn has_arrays(ty: &Ty) -> bool {
    holds(ty, &|ty| match ty {
        Ty::Container(container) => has_arrays(&container.item),
        _ => matches!(ty, Ty::Array(_)),
    })
}
