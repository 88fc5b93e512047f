//! Between the types of lowering and those that callers, overloads and messages see.

use std::fmt;
use std::rc::Rc;

use crate::Type;
use crate::containers::{Container, Kind};
use crate::value::{FunctionId, Group, Static, TupleClass, Ty};

impl Ty {
    pub(crate) fn public(&self) -> Type {
        let opaque = |description: &str| Type::Opaque(description.into());
        match self {
            Self::Number(number) | Self::Literal(number) => Type::Number(*number),
            Self::Array(array) => Type::Array(*array),
            Self::Container(container) => container.public(),
            Self::Group(group, items) => match group {
                Group::Tuple => Type::Tuple(items.iter().map(Self::public).collect()),
                Group::NamedTuple(class) => Type::NamedTuple {
                    class: class.handle,
                    name: class.name.clone(),
                    fields: class.fields.iter().cloned().zip(items.iter().map(Self::public)).collect(),
                },
                Group::Member(class) => Type::Member(class.clone(), items[0].public().into()),
                Group::Slice => opaque("slice"),
                Group::Range(_) => opaque("range"),
                Group::Enumerate => opaque("enumerate"),
                Group::Zip => opaque("zip"),
                Group::Reversed => opaque("reversed"),
                Group::Text => opaque("f-string"),
                Group::Closure(_) => opaque("inner function"),
                Group::Choice(_) => opaque("function that is chosen at run time"),
                Group::Lent { .. } => items[0].public(),
                Group::Object(class) => opaque(class),
                Group::Expression { array, .. } => Type::Array(*array),
                Group::Method(name) => opaque(&format!("method `{name}`")),
                Group::Exception(class) => opaque(&class.name),
            },
            Self::Static(value) => match value {
                Static::None => Type::None,
                Static::Ellipsis => opaque("ellipsis"),
                Static::Variable(_) | Static::Private(_) => opaque("variable"),
                Static::Spent => opaque("an iterator that has been used"),
                Static::Str(text) => Type::Str(text.clone()),
                Static::Item(rank) => Type::Item(*rank),
                Static::NdItem(rank) => Type::NdItem(*rank),
                Static::WorkGroup(rank) => Type::Group(*rank),
                Static::TupleClass(class) => opaque(&format!("class({})", class.name)),
                Static::NumberClass(number) => Type::NumberClass(*number),
                Static::DType(number) => Type::DType(*number),
                Static::Limits(scalar) => opaque(&format!("limits({scalar})")),
                Static::Function(FunctionId::User(handle)) => Type::Function(*handle),
                Static::Function(_) => opaque("function"),
                Static::Module(_) => opaque("module"),
                Static::Exception(class) => opaque(&format!("class({})", class.name)),
                Static::Named { name, kind, .. } if name.starts_with('<') => opaque(kind),
                Static::Named { name, kind, .. } => opaque(&format!("{kind} `{}`", short_name(name))),
            },
            Self::Optional(ty) => Type::Optional(ty.public().into()),
            Self::MaybeBound(ty) => ty.public(),
            Self::Unbound | Self::Conflict(_) => opaque("no value"),
        }
    }
}

/// A dotted name as users write it.
pub(crate) fn short_name(name: &str) -> &str {
    let module = name.strip_prefix("treadle.").filter(|rest| rest.contains('.'));
    module.or(name.strip_prefix("builtins.")).unwrap_or(name)
}

impl From<&Type> for Ty {
    fn from(ty: &Type) -> Self {
        Self::Static(match ty {
            Type::Number(number) => return Self::Number(*number),
            Type::Array(array) | Type::LocalAccessor(array) => return Self::Array(*array),
            Type::Tuple(items) => return Self::Group(Group::Tuple, items.iter().map(Self::from).collect()),
            Type::NamedTuple { class, name, fields } => {
                let group = Group::NamedTuple(TupleClass::new(*class, name, fields));
                return Self::Group(group, fields.iter().map(|(_, ty)| ty.into()).collect());
            }
            Type::Optional(ty) => return Self::Optional(Rc::new(Self::from(&**ty))),
            Type::Member(class, value) => {
                return Self::Group(Group::Member(class.clone()), [Self::from(&**value)].into());
            }
            Type::List(item) => return Container::declared(Kind::List, item).into(),
            Type::Set(item) => return Container::declared(Kind::Set, item).into(),
            Type::None => Static::None,
            Type::NdItem(rank) => Static::NdItem(*rank),
            Type::Group(rank) => Static::WorkGroup(*rank),
            Type::Str(text) => Static::Str(text.clone()),
            Type::Item(rank) => Static::Item(*rank),
            Type::NumberClass(number) => Static::NumberClass(*number),
            Type::DType(number) => Static::DType(*number),
            Type::Function(handle) => Static::Function(FunctionId::User(*handle)),
            Type::Opaque(name) => Static::Named { name: name.clone(), kind: "object".into(), handle: None },
        })
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.public().fmt(f)
    }
}
