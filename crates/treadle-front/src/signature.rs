//! Signatures as text, in Numba's forms: `void(float32[:, ::1], int64)`, `(f8[:], UniTuple(i8, 2))`,
//! `Array(uint8, 1, 'C', readonly=True), boolean`. A work-item is `ItemType(2)` or `Item(2)`, and
//! `NdItemType` and `GroupType` are alike. Local memory is `LocalAccessorType(1, float32)`. A record lists
//! the name, offset, element and shape of each field, then its size: `Record([('x', 0, f4, (3,))], 12)`.
//! A function's argument of type `...` is taken as it comes.

use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::{Ranged, TextRange};

use crate::limits::{LAUNCH_RANK, RANK, TUPLE_DEPTH, TUPLE_ITEMS, with_room_for};
use crate::{
    ArrayType, Diagnostic, DiagnosticKind, Element, Field, Layout, Number, RecordId, RecordType, Signature,
    Type,
};

const MOST_SIGNS: usize = 4000;
const MOST_OPEN: i32 = 4 * TUPLE_DEPTH as i32;

pub fn parse_signature(text: &str) -> Result<Signature, Diagnostic> {
    parse(text, signature)
}

pub fn parse_type(text: &str) -> Result<Type, Diagnostic> {
    parse(text, ty)
}

fn parse<T>(text: &str, read: fn(&Expr) -> Result<T, Expected>) -> Result<T, Diagnostic> {
    let text = text.trim();
    // Each level of nesting takes a bracket or an operator.
    let signs = text.bytes().filter(u8::is_ascii_punctuation).count();
    if signs > MOST_SIGNS || text.len() > 32 * MOST_SIGNS {
        return Err(Diagnostic::new(DiagnosticKind::Typing, "the signature is too long"));
    }
    // A level has up to three brackets. Each that is open may hold a large type, so this cannot wait for their ends.
    let step = |byte| i32::from(b"([".contains(&byte)) - i32::from(b")]".contains(&byte));
    if text.bytes().scan(0, |open, byte| Some(std::mem::replace(open, *open + step(byte)))).max()
        > Some(MOST_OPEN)
    {
        return Err(Diagnostic::new(DiagnosticKind::Typing, format!("the signature is not {SMALL_ENOUGH}")));
    }
    let refuse = |reason: String| {
        Diagnostic::new(DiagnosticKind::Typing, format!("cannot read the signature `{text}`: {reason}"))
    };
    // Or a word, such as `not`.
    with_room_for(signs + text.split_whitespace().count(), || {
        let parsed =
            ruff_python_parser::parse_expression(text).map_err(|error| refuse(error.error.to_string()))?;
        read(parsed.expr())
            .map_err(|Expected(what, range)| refuse(format!("`{}` is not {what}", &text[range])))
    })
}

/// The number that Numba's `types` module has under this name.
fn number_by_name(name: &str) -> Option<Number> {
    Number::from_name(match name {
        "b1" | "boolean" => "bool",
        "i1" | "char" => "int8",
        "i2" | "short" => "int16",
        "i4" => "int32",
        "i8" | "long_" | "longlong" | "ssize_t" => "int64",
        "u1" | "uchar" | "byte" => "uint8",
        "u2" | "ushort" => "uint16",
        "u4" => "uint32",
        "u8" | "uint" | "ulong" | "ulonglong" | "size_t" => "uint64",
        "f2" => "float16",
        "f4" => "float32",
        "f8" => "float64",
        "c8" => "complex64",
        "c16" => "complex128",
        numpys => numpys,
    })
}

/// What should have stood at a place in the text.
struct Expected(&'static str, TextRange);

fn signature(expression: &Expr) -> Result<Signature, Expected> {
    match expression {
        Expr::Tuple(tuple) => Ok(Signature { arguments: types(&tuple.elts)?, result: None }),
        Expr::Call(call) if call.arguments.keywords.is_empty() => {
            Ok(Signature { arguments: types(&call.arguments.args)?, result: Some(ty(&call.func)?) })
        }
        _ => Err(Expected("of the form `result(argument, ...)` or `(argument, ...)`", expression.range())),
    }
}

fn types(expressions: &[Expr]) -> Result<Vec<Type>, Expected> {
    // One by one, since each may be large.
    let mut room = TUPLE_ITEMS + expressions.len();
    let within_room = |expression: &Expr| {
        let ty = ty(expression)?;
        room = room_after(&ty, room, TUPLE_DEPTH).ok_or(Expected(SMALL_ENOUGH, expression.range()))?;
        Ok(ty)
    };
    expressions.iter().map(within_room).collect()
}

fn ty(expression: &Expr) -> Result<Type, Expected> {
    match expression {
        Expr::NoneLiteral(_) => Ok(Type::None),
        Expr::Name(name) if matches!(name.id.as_str(), "void" | "none") => Ok(Type::None),
        Expr::EllipsisLiteral(_) => Ok(Type::Opaque("...".into())),
        Expr::Subscript(subscript) => sliced_array(subscript),
        Expr::Call(call) => Some(constructed(call)?)
            .filter(|ty| room_after(ty, TUPLE_ITEMS + 1, TUPLE_DEPTH).is_some())
            .ok_or(Expected(SMALL_ENOUGH, call.range())),
        _ => number(expression).map(Type::Number),
    }
}

const SMALL_ENOUGH: &str = "a type of at most 65536 items, in 32 levels";
const LOW_ENOUGH: &str = "an array of at most 64 dimensions";

/// What is left of `room` after a type and all those in it.
fn room_after(ty: &Type, room: usize, levels: usize) -> Option<usize> {
    let items = match ty {
        Type::Tuple(items) => &items[..],
        Type::Optional(item) | Type::List(item) | Type::Set(item) => std::slice::from_ref(&**item),
        _ => &[],
    };
    items.iter().try_fold(room.checked_sub(1)?, |room, item| room_after(item, room, levels.checked_sub(1)?))
}

fn rank(count: usize, range: TextRange) -> Result<u8, Expected> {
    if count <= RANK { Ok(count as u8) } else { Err(Expected(LOW_ENOUGH, range)) }
}

fn number(expression: &Expr) -> Result<Number, Expected> {
    let number = expression.as_name_expr().and_then(|name| number_by_name(&name.id));
    number.ok_or(Expected("a type that Treadle has", expression.range()))
}

fn element(expression: &Expr) -> Result<Element, Expected> {
    match ty(expression)? {
        Type::Number(number) => Ok(number.into()),
        Type::Array(array) if array.is_record() => Ok(array.element),
        _ => Err(Expected("a number or a record", expression.range())),
    }
}

fn size(expression: &Expr) -> Option<u32> {
    expression.as_number_literal_expr()?.value.as_int()?.as_u64()?.try_into().ok()
}

fn count(expression: &Expr) -> Option<u8> {
    size(expression)?.try_into().ok()
}

fn items(expression: &Expr) -> Result<&[Expr], Expected> {
    match expression {
        Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => Ok(elts),
        other => Err(Expected("a tuple", other.range())),
    }
}

/// `('x', 4, float32, (2, 3))`.
fn field(expression: &Expr) -> Result<Field, Expected> {
    let malformed = || Expected("a field's name, offset, element and shape", expression.range());
    let [name, offset, kind, shape] = items(expression)? else { return Err(malformed()) };
    Ok(Field {
        name: name.as_string_literal_expr().ok_or_else(malformed)?.value.to_str().into(),
        offset: size(offset).ok_or_else(malformed)?,
        element: element(kind)?,
        shape: items(shape)?.iter().map(size).collect::<Option<_>>().ok_or_else(malformed)?,
    })
}

/// `float32[:, ::1]`.
fn sliced_array(subscript: &ast::ExprSubscript) -> Result<Type, Expected> {
    let slices = match &*subscript.slice {
        Expr::Tuple(tuple) => &tuple.elts[..],
        slice => std::slice::from_ref(slice),
    };
    let is_contiguous = |slice: &Expr| match slice {
        Expr::Slice(ast::ExprSlice { lower: None, upper: None, step: None, .. }) => Ok(false),
        Expr::Slice(ast::ExprSlice { lower: None, upper: None, step: Some(step), .. })
            if count(step) == Some(1) =>
        {
            Ok(true)
        }
        _ => Err(Expected("`:` or `::1`", slice.range())),
    };
    let layout = match slices.iter().map(is_contiguous).collect::<Result<Vec<_>, _>>()?[..] {
        [] | [.., true] => Layout::C,
        [true, ..] => Layout::Fortran,
        _ => Layout::Any,
    };
    let rank = rank(slices.len(), subscript.range())?;
    Ok(Type::Array(ArrayType { element: element(&subscript.value)?, rank, layout, writable: true }))
}

/// `Array(...)`, `UniTuple(...)`, `ItemType(...)` and their like.
fn constructed(call: &ast::ExprCall) -> Result<Type, Expected> {
    let argument = |name, position| {
        call.arguments.find_argument_value(name, position).ok_or(Expected("a whole type", call.range()))
    };
    let count_of = |name, position| {
        let expression = argument(name, position)?;
        count(expression).ok_or(Expected("an integer from 0 to 255", expression.range()))
    };
    let launch_rank = || match count_of("ndim", 0)? {
        rank @ 1..=LAUNCH_RANK => Ok(rank),
        _ => Err(Expected("of 1, 2 or 3 dimensions", call.range())),
    };
    let contiguous = |element, rank| ArrayType { element, rank, layout: Layout::C, writable: true };
    let name = call.func.as_name_expr().map(|name| name.id.as_str());
    check_parameters(name.unwrap_or_default(), &call.arguments)?;
    match name {
        Some("Array") => {
            let (element, rank) =
                (element(argument("dtype", 0)?)?, rank(count_of("ndim", 1)?.into(), call.range())?);
            let layout = argument("layout", 2)?;
            let layout = match layout.as_string_literal_expr().map(|text| text.value.to_str()) {
                Some("F") if rank > 1 => Layout::Fortran,
                Some("C" | "F") => Layout::C,
                Some("A") => Layout::Any,
                _ => return Err(Expected("'C', 'F' or 'A'", layout.range())),
            };
            let writable = match argument("readonly", 3) {
                Ok(Expr::BooleanLiteral(readonly)) => !readonly.value,
                Ok(other) => return Err(Expected("True or False", other.range())),
                Err(_) => true,
            };
            Ok(Type::Array(ArrayType { element, rank, layout, writable }))
        }
        Some("UniTuple") => {
            let (item, count) = (ty(argument("dtype", 0)?)?, argument("count", 1)?);
            let count = size(count).ok_or(Expected("a number of items", count.range()))? as usize;
            room_after(&item, TUPLE_ITEMS / count.max(1), TUPLE_DEPTH)
                .ok_or(Expected(SMALL_ENOUGH, call.range()))?;
            Ok(Type::Tuple(vec![item; count]))
        }
        Some("Tuple") => types(items(argument("types", 0)?)?).map(Type::Tuple),
        Some("Optional" | "optional") => Ok(Type::Optional(ty(argument("typ", 0)?)?.into())),
        Some("List" | "ListType") => Ok(Type::List(ty(argument("dtype", 0)?)?.into())),
        Some("Set") => Ok(Type::Set(ty(argument("dtype", 0)?)?.into())),
        Some("Item" | "ItemType") => launch_rank().map(Type::Item),
        Some("NdItem" | "NdItemType") => launch_rank().map(Type::NdItem),
        Some("Group" | "GroupType") => launch_rank().map(Type::Group),
        Some("LocalAccessorType") => {
            Ok(Type::LocalAccessor(contiguous(element(argument("dtype", 1)?)?, launch_rank()?)))
        }
        Some("Record") => {
            let fields = items(argument("fields", 0)?)?.iter().map(field).collect::<Result<_, _>>()?;
            let bytes = size(argument("size", 1)?).ok_or(Expected("a record with a size", call.range()))?;
            let record = RecordType { bytes, fields };
            if !holds_its_fields(&record) {
                return Err(Expected(
                    "a record that holds its fields, each under its own name",
                    call.range(),
                ));
            }
            if record_levels(&record) > TUPLE_DEPTH {
                return Err(Expected(SMALL_ENOUGH, call.range()));
            }
            Ok(Type::Array(contiguous(Element::Record(RecordId::new(record)), 0)))
        }
        _ => Err(Expected("a type that Treadle has", call.range())),
    }
}

/// Numba's `aligned` and `reflected` are accepted, and mean nothing here.
fn check_parameters(constructor: &str, given: &ast::Arguments) -> Result<(), Expected> {
    let parameters: &[&str] = match constructor {
        "Array" => &["dtype", "ndim", "layout", "readonly", "name", "aligned"],
        "UniTuple" => &["dtype", "count"],
        "Tuple" => &["types"],
        "Optional" | "optional" => &["typ"],
        "List" | "ListType" | "Set" => &["dtype", "reflected"],
        "Item" | "ItemType" | "NdItem" | "NdItemType" | "Group" | "GroupType" => &["ndim"],
        "LocalAccessorType" => &["ndim", "dtype"],
        "Record" => &["fields", "size", "aligned"],
        _ => return Ok(()),
    };
    let by_name = parameters.get(given.args.len()..).unwrap_or_default();
    let is_known =
        |keyword: &&ast::Keyword| keyword.arg.as_ref().is_some_and(|it| by_name.contains(&it.as_str()));
    let unknown = given.keywords.iter().find(|keyword| !is_known(keyword)).map(Ranged::range);
    let extra = given.args.get(parameters.len()).map(Ranged::range).or(unknown);
    extra.map_or(Ok(()), |range| Err(Expected("an argument of that type", range)))
}

fn holds_its_fields(RecordType { bytes, fields }: &RecordType) -> bool {
    let is_sound = |(position, field): (usize, &Field)| {
        let size =
            field.shape.iter().try_fold(field.element.bytes(), |size, &extent| size.checked_mul(extent));
        size.and_then(|size| size.checked_add(field.offset)).is_some_and(|end| end <= *bytes)
            && fields[..position].iter().all(|earlier| earlier.name != field.name)
    };
    *bytes > 0 && fields.iter().enumerate().all(is_sound)
}

fn record_levels(record: &RecordType) -> usize {
    let levels =
        |field: &Field| if let Element::Record(id) = field.element { record_levels(&id.get()) } else { 0 };
    1 + record.fields.iter().map(levels).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use treadle_ir::Scalar;

    use super::*;

    const FLOAT: Number = Number::Real(Scalar::F32);

    fn array(rank: u8, layout: Layout, writable: bool) -> Type {
        Type::Array(ArrayType { element: FLOAT.into(), rank, layout, writable })
    }

    #[test]
    fn each_form_of_a_type_is_read() {
        let float = Type::Number(FLOAT);
        for (text, expected) in [
            ("f4", float.clone()),
            ("float32[:]", array(1, Layout::Any, true)),
            ("float32[::1]", array(1, Layout::C, true)),
            ("float32[:, :, ::1]", array(3, Layout::C, true)),
            ("float32[::1, :]", array(2, Layout::Fortran, true)),
            ("Array(float32, 2, 'F', readonly=True)", array(2, Layout::Fortran, false)),
            ("Array(ndim=0, dtype=f4, layout='C')", array(0, Layout::C, true)),
            ("UniTuple(float32, 2)", Type::Tuple(vec![float.clone(); 2])),
            ("Tuple((float32, none))", Type::Tuple(vec![float, Type::None])),
            ("ItemType(ndim=3)", Type::Item(3)),
            ("NdItemType(2)", Type::NdItem(2)),
            ("Group(1)", Type::Group(1)),
        ] {
            let parsed = parse_signature(&format!("{text}({text})")).unwrap();
            assert_eq!(parsed, Signature { arguments: vec![expected.clone()], result: Some(expected) });
        }
    }

    #[test]
    fn a_result_is_optional() {
        assert_eq!(parse_signature(" f4, f4[:]").unwrap().result, None);
        assert_eq!(parse_signature("void()").unwrap().result, Some(Type::None));
    }

    #[test]
    fn a_refusal_names_the_wrong_part() {
        for (text, part) in [
            ("void(float33)", "`float33`"),
            ("void(f4[::2])", "`::2`"),
            ("void(ItemType(4))", "`ItemType(4)`"),
            ("void(Array(f4, 1, 'K'))", "`'K'`"),
            ("f4[:]", "`f4[:]` is not of the form"),
            ("void(Array(f4, 1, 'C', read_only=True))", "`read_only=True`"),
            ("void(UniTuple(f4, 2, 3))", "`3`"),
            ("void(Record([('x', 4, f4, (2,))], 8))", "holds its fields"),
            ("void(Record([('x', 0, f4, ()), ('x', 4, f4, ())], 8))", "own name"),
            ("void(f4", "cannot read"),
            (&format!("void({}f4{})", "Tuple([".repeat(20_000), "])".repeat(20_000)), "too long"),
        ] {
            let message = parse_signature(text).unwrap_err().message;
            assert!(message.contains(part), "{message}");
        }
    }
}
