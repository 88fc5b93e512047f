//! Tuples and slices of them.

use std::rc::Rc;

use ruff_python_ast::Operator;
use treadle_ir::{Compare, Op, Scalar};

use super::binding::Arguments;
use super::classes::is_instance;
use super::{Flow, Lowering, Stop, over_limit, typing};
use crate::Object;
use crate::limits::{TUPLE_DEPTH, TUPLE_ITEMS};
use crate::value::{Group, Part, TupleClass, Ty, Value};

/// A run-time index into more constants than this reads a table instead of choosing among them.
const LARGEST_CHOICE: usize = 8;

impl Lowering<'_, '_> {
    /// As [`Value::group`], for groups whose size the program chooses.
    pub(super) fn group(&self, group: Group, items: Vec<Value>) -> Flow {
        fn measure(ty: &Ty) -> (usize, usize) {
            let Ty::Group(_, items) = ty else { return (1, 0) };
            items.iter().map(measure).fold((1, 1), |all, item| (all.0 + item.0, all.1.max(item.1 + 1)))
        }
        let value = Value::group(group, items);
        let (count, depth) = measure(&value.ty);
        Self::tuple_length(count as i128 - 1)?;
        if depth > TUPLE_DEPTH {
            Err(over_limit("tuples are nested too deeply", TUPLE_DEPTH))
        } else {
            Ok(value)
        }
    }

    pub(super) fn tuple_length(count: i128) -> Flow<usize> {
        let count = usize::try_from(count.max(0)).ok().filter(|&count| count <= TUPLE_ITEMS);
        count.ok_or_else(|| over_limit("this tuple has too many items", TUPLE_ITEMS))
    }

    /// Calls a class of named tuples.
    pub(super) fn named_tuple(&mut self, class: &Rc<TupleClass>, arguments: &Arguments) -> Flow {
        let TupleClass { name, fields, .. } = &**class;
        let misfit =
            || typing(format!("`{name}({})` cannot take ({})", fields.join(", "), arguments.describe()));
        let mut items = arguments.by_name(fields).ok_or_else(misfit)?;
        let defaults = if items.contains(&None) { self.field_defaults(class)? } else { Vec::new() };
        for (item, default) in items.iter_mut().rev().zip(defaults.iter().rev()) {
            item.get_or_insert(default);
        }
        let items = items.into_iter().map(|item| item.cloned().ok_or_else(misfit)).collect::<Flow<_>>()?;
        self.group(Group::NamedTuple(class.clone()), items)
    }

    /// The defaults of the last fields.
    fn field_defaults(&mut self, class: &TupleClass) -> Flow<Vec<Value>> {
        let host = &mut self.compiler.host;
        let defaults = match host.attribute(class.handle, "__new__")? {
            Some(Object::Named { handle, .. }) => host.attribute(handle, "__defaults__")?,
            _ => None,
        };
        Ok(self.object(&defaults.unwrap_or(Object::None))?.items())
    }

    /// `+` and `*` on tuples, `+` on strings, and `|` on the classes that `isinstance` takes.
    pub(super) fn sequence_arithmetic(&mut self, op: Operator, x: &Value, y: &Value) -> Flow {
        let is_text =
            |value: &Value| value.as_str().is_some() || matches!(value.ty, Ty::Group(Group::Text, _));
        match (op, x.as_tuple(), y.as_tuple()) {
            (Operator::Add, Some(x), Some(y)) => self.group(Group::Tuple, [x, y].concat()),
            (Operator::Add, ..) if is_text(x) && is_text(y) => self.text(vec![x.clone(), y.clone()]),
            (Operator::Mult, Some(items), None) if y.ty.is_integral() => {
                let count = self.known_int(y.parts[0])?;
                let count =
                    count.ok_or_else(|| typing("a tuple can be repeated only a constant number of times"))?;
                let length = Self::tuple_length(count * items.len() as i128)?;
                self.group(Group::Tuple, items.into_iter().cycle().take(length).collect())
            }
            (Operator::BitOr, ..) if [x, y].iter().all(|class| is_instance(&x.ty, &class.ty).is_ok()) => {
                self.group(Group::Tuple, vec![x.clone(), y.clone()])
            }
            (Operator::Mult, None, Some(_)) => self.sequence_arithmetic(op, y, x),
            _ => Err(Stop::Declined),
        }
    }

    pub(super) fn index_tuple(&mut self, items: &[Value], index: &Value) -> Flow {
        if let Ty::Group(Group::Slice, _) = index.ty {
            return self.slice_tuple(items, index);
        }
        if !index.ty.is_integral() {
            return Err(Stop::Declined);
        }
        let (index, length) = (self.as_int64(index, "IndexError", "index")?, items.len() as i128);
        let is_uniform = items.iter().all(|item| item.ty == items[0].ty);
        match if is_uniform { self.ir.as_int(index) } else { self.known_int(index)? } {
            Some(index) if (-length..length).contains(&index) => {
                Ok(items[index.rem_euclid(length) as usize].clone())
            }
            Some(index) => {
                Err(typing(format!("index {index} is out of range for a tuple of length {length}")))
            }
            None => self.tuple_item(items, self.position(index, self.ir.int(length), 0)),
        }
    }

    fn slice_tuple(&mut self, items: &[Value], slice: &Value) -> Flow {
        let mut bounds = slice.items();
        for part in bounds.iter_mut().flat_map(|bound| &mut bound.parts) {
            let known = self.known_int(*part)?;
            *part = self.ir.int(known.ok_or_else(|| typing("a slice of a tuple must have constant bounds"))?);
        }
        let span = self.slice_span(bounds, self.ir.int(items.len() as u64))?.map(|part| self.ir.as_int(part));
        let [Some(first), Some(count), Some(step)] = span else { return Err(Stop::Declined) };
        Ok(Value::group(Group::Tuple, (0..count).map(|n| items[(first + n * step) as usize].clone())))
    }

    /// The item at a position that is in range.
    pub(super) fn tuple_item(&mut self, items: &[Value], position: Part) -> Flow {
        if let Some(item) = self.ir.as_int(position).and_then(|position| items.get(position as usize)) {
            return Ok(item.clone());
        }
        let Some(items) = self.unify(items)? else {
            let ty = Value::group(Group::Tuple, items.to_vec()).ty;
            return Err(typing(format!("an index into {ty} must be a constant, since it decides the type")));
        };
        let part =
            |column| self.choose_part(&items.iter().map(|it| it.parts[column]).collect::<Vec<_>>(), position);
        Ok(Value { ty: items[0].ty.clone(), parts: (0..items[0].parts.len()).map(part).collect() })
    }

    fn choose_part(&mut self, parts: &[Part], position: Part) -> Part {
        let scalar = self.ir.scalar(parts[0]);
        let constants: Option<Vec<_>> = parts.iter().map(|&part| self.ir.as_constant(part)).collect();
        let Some(constants) = constants.filter(|_| parts.len() > LARGEST_CHOICE && scalar != Scalar::Ptr)
        else {
            return parts.iter().zip(0..).skip(1).fold(parts[0], |chosen, (&part, n)| {
                self.ir.select(self.ir.compare_with(Compare::Eq, position, n), part, chosen)
            });
        };
        let size = scalar.bytes();
        let bytes: Vec<u8> =
            constants.iter().flat_map(|it| it.bits().to_le_bytes().into_iter().take(size as usize)).collect();
        let data = &mut self.compiler.module.data;
        let known = data.iter().find(|(_, known)| **known == bytes).map(|(id, _)| id);
        let table = self.ir.compute(Op::Data(known.unwrap_or_else(|| data.push(bytes))), &[], Scalar::Ptr);
        self.load_part(table, self.ir.advance(self.ir.int(0), position, self.ir.int(size)), scalar)
    }
}
