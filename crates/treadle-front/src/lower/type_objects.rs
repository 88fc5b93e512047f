//! The objects of `treadle.types`, where compiled code uses one to declare the items of a list.

use super::classes::as_dtype;
use super::{Flow, Lowering, Stop};
use crate::containers::{Container, Kind};
use crate::limits::{RANK, descend};
use crate::value::{Group, Static, Ty, Value};
use crate::{ArrayType, Layout, Number};

/// The class of a value that stands for the type of its one field.
const TYPE: &str = "type";

impl Lowering<'_, '_> {
    /// `float64[:, ::1]` and its like.
    pub(super) fn array_type(&self, number: Number, index: &Value) -> Flow {
        let is_unit = |axis: &Value| match (&axis.ty, &axis.parts[..]) {
            (Ty::Group(Group::Slice, _), []) => Ok(false),
            (Ty::Group(Group::Slice, _), &[step]) if self.ir.as_int(step) == Some(1) => Ok(true),
            _ => Err(Stop::Declined),
        };
        let axes = index.one_or_many();
        let layout = match axes.iter().map(is_unit).collect::<Flow<Vec<_>>>()?[..] {
            [.., true] => Layout::C,
            [true, ..] => Layout::Fortran,
            _ => Layout::Any,
        };
        let ty = array(number, axes.len() as i128, layout)?;
        Ok(Value::group(Group::Object(TYPE.into()), [self.convert(&Value::UNBOUND, &ty)?]))
    }

    /// The type that a value of type `class` stands for.
    pub(super) fn described_type(&mut self, class: &Ty) -> Flow<Ty> {
        let kind = match class {
            Ty::Group(Group::Object(name), fields) if &**name == TYPE => return Ok(fields[0].clone()),
            Ty::Static(Static::Named { kind, .. }) if as_dtype(class).is_none() => kind,
            _ => return as_dtype(class).and_then(|it| it.number()).map(Ty::Number).ok_or(Stop::Declined),
        };
        let mut field = |name| self.attribute(Value::empty(class.clone()), name);
        match &**kind {
            "Array" => {
                let (element, rank, layout) = (field("dtype")?, field("ndim")?, field("layout")?);
                let layout = match layout.as_str() {
                    Some("C") => Layout::C,
                    Some("F") => Layout::Fortran,
                    _ => Layout::Any,
                };
                let rank = rank.as_real().and_then(|rank| self.ir.as_int(rank));
                let (number, rank) =
                    self.described_type(&element.ty)?.number().zip(rank).ok_or(Stop::Declined)?;
                array(number, rank, layout)
            }
            "Tuple" | "UniTuple" => {
                let items = field("types")?.items();
                let items = items.iter().map(|item| descend(|| self.described_type(&item.ty)));
                Ok(Ty::Group(Group::Tuple, items.collect::<Flow<_>>()?))
            }
            "List" => {
                let item = field("dtype")?.ty;
                let item = descend(|| self.described_type(&item))?;
                Ok(Container { kind: Kind::List, item, origin: None }.into())
            }
            _ => Err(Stop::Declined),
        }
    }
}

fn array(number: Number, rank: i128, layout: Layout) -> Flow<Ty> {
    let rank = u8::try_from(rank).ok().filter(|&rank| usize::from(rank) <= RANK).ok_or(Stop::Declined)?;
    Ok(Ty::Array(ArrayType { element: number.into(), rank, layout, writable: true }))
}
