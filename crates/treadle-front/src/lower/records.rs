//! Records. One record is an array of them with no axes, so it stays in memory, as NumPy's does.

use treadle_ir::Binary;

use super::arrays::Array;
use super::{Flow, Lowering, typing};
use crate::value::{Ty, Value};
use crate::{Element, Field, Layout, RecordId};

impl Lowering<'_, '_> {
    /// The view of `field` in each of the records.
    fn field_view(&self, records: &Array, field: &Field) -> Array {
        let offset = self.ir.binary(Binary::Add, records.offset, self.ir.int(field.offset));
        let extents: Vec<_> = field.shape.iter().map(|&extent| self.ir.int(extent)).collect();
        let mut view = self.contiguous(field.element, records.buffer, offset, &extents);
        view.ty.writable = records.ty.writable;
        if !records.axes.is_empty() {
            view.ty.layout = Layout::Any;
            view.axes.splice(..0, records.axes.iter().copied());
        }
        view
    }

    /// `value.name`, if that is a field.
    pub(super) fn field_attribute(&self, value: &Value, name: &str) -> Option<Value> {
        let records = Array::of(value).ok()?;
        let Element::Record(record) = records.ty.element else { return None };
        let view = self.field_view(&records, record.get().fields.iter().find(|field| *field.name == *name)?);
        Some(self.element_or_view(view))
    }

    /// The view that `index` selects, if it is a field's name, or its number in one record.
    pub(super) fn field_item(&mut self, records: &Array, index: &Value) -> Flow<Option<Array>> {
        let Element::Record(id) = records.ty.element else { return Ok(None) };
        let fields = &id.get().fields;
        let field = if let Some(name) = index.as_str() {
            let field = fields.iter().find(|field| *field.name == *name);
            field.ok_or_else(|| typing(format!("{id} has no field `{name}`")))?
        } else if records.axes.is_empty() && index.ty.is_integral() {
            let count = fields.len() as i128;
            let number = self.known_int(index.parts[0])?.filter(|number| (-count..count).contains(number));
            let number = number
                .ok_or_else(|| typing(format!("this is not the constant number of a field of {id}")))?;
            &fields[number.rem_euclid(count) as usize]
        } else {
            return Ok(None);
        };
        Ok(Some(self.field_view(records, field)))
    }

    /// Writes each field of `target` from a record of its type, from a tuple, or from one number.
    pub(super) fn store_record(&mut self, target: &Array, id: RecordId, value: &Value) -> Flow<()> {
        let fields = &id.get().fields;
        let sources = match (&value.ty, value.as_tuple()) {
            (_, Some(items)) if items.len() == fields.len() => {
                let mut pairs = fields.iter().zip(items);
                return pairs.try_for_each(|(field, item)| self.fill(self.field_view(target, field), &item));
            }
            (Ty::Array(array), _) if (array.rank, array.element) == (0, target.ty.element) => {
                let source = Array::of(value)?;
                fields.iter().map(|field| self.field_view(&source, field).into()).collect()
            }
            (Ty::Number(_) | Ty::Literal(_), _) => vec![value.clone(); fields.len()],
            (ty, _) => return Err(typing(format!("cannot convert {ty} to {id}"))),
        };
        // Two records are the same or apart, so their fields can be copied in order.
        fields.iter().zip(sources).try_for_each(|(field, source)| {
            self.call_named("treadle.copy", vec![self.field_view(target, field).into(), source]).map(drop)
        })
    }
}
