//! Text: f-strings, `print`, and the messages of exceptions.

use ruff_python_ast::{
    ConversionFlag, ExprFString, FStringPart, InterpolatedElement, InterpolatedStringElement,
};
use treadle_ir::{Exception, Message, MessageId, Op, Piece, Scalar};

use super::binding::Arguments;
use super::{Flow, Lowering, Stop, over_limit, typing, unsupported};
use crate::builder::Builder;
use crate::limits::TEXT_BYTES;
use crate::value::{ExceptionClass, Group, Part, Static, Ty, Value};
use crate::{Number, Raise, Thrown};

/// A message and the values that fill its holes.
#[derive(Default)]
struct Writer {
    pieces: Vec<Piece>,
    values: Vec<Part>,
}

impl Writer {
    fn text(&mut self, text: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Text(last)) => last.push_str(text),
            _ => self.pieces.push(Piece::Text(text.into())),
        }
    }

    /// Writes what Python's `str` would.
    fn value(&mut self, ir: &Builder, value: &Value) -> Flow<()> {
        match &value.ty {
            Ty::Number(number) | Ty::Literal(number) => {
                self.pieces.push(match *number {
                    Number::Real(scalar) => Piece::Number(scalar),
                    Number::Complex(part) => Piece::Complex(part),
                    Number::Half => {
                        return self.value(ir, &Value::real(Scalar::F32, ir.widen_half(value.parts[0])));
                    }
                });
                self.values.extend(&value.parts);
            }
            Ty::Group(Group::NamedTuple(class), _) => {
                self.text(&format!("{}(", class.name));
                for (position, (field, item)) in class.fields.iter().zip(value.items()).enumerate() {
                    self.text(&format!("{}{field}=", if position == 0 { "" } else { ", " }));
                    self.value(ir, &represented(&item)?)?;
                }
                self.text(")");
            }
            Ty::Group(Group::Member(class), _) if class.is_int => self.value(ir, &value.items()[0])?,
            Ty::Static(Static::Str(text)) => self.text(text),
            Ty::Static(Static::None) => self.text("None"),
            Ty::Static(Static::DType(number)) => self.text(&number.to_string()),
            Ty::Group(Group::Text, _) => value.items().iter().try_for_each(|piece| self.value(ir, piece))?,
            Ty::Group(Group::Tuple, types) => {
                self.text("(");
                for (position, item) in value.items().iter().enumerate() {
                    self.text(if position == 0 { "" } else { ", " });
                    self.value(ir, &represented(item)?)?;
                }
                self.text(if types.len() == 1 { ",)" } else { ")" });
            }
            ty => return Err(unsupported(format!("writing {ty} as text"))),
        }
        Ok(())
    }

    /// Writes only the numbers in `values`, and gives the rest. See [`Raise`].
    fn thrown(&mut self, ir: &Builder, values: &[Value]) -> Flow<Vec<Thrown>> {
        let mut one = |value: &Value| {
            if let Some(items) = value.as_tuple() {
                return self.thrown(ir, &items).map(Thrown::Tuple);
            }
            let mut alone = Self::default();
            alone.value(ir, value)?;
            self.values.extend(alone.values);
            let pieces = alone.pieces.into_iter().map(|piece| match piece {
                Piece::Text(text) => Some(text),
                number => {
                    self.pieces.extend([number, Piece::Text(" ".into())]);
                    None
                }
            });
            let text = Thrown::Text(pieces.collect());
            Ok(if value.is_none() { Thrown::None } else { value.ty.number().map_or(text, Thrown::Number) })
        };
        values.iter().map(&mut one).collect()
    }
}

/// A value whose `str` is the `repr` of `value`.
fn represented(value: &Value) -> Flow {
    if let Ty::Group(Group::Text, _) = value.ty {
        return Err(unsupported("the `repr` of an f-string"));
    }
    let Some(text) = value.as_str() else { return Ok(value.clone()) };
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let escape = |character: char| match character {
        '\n' | '\r' | '\t' => character.escape_default().to_string(),
        _ if character == quote || character == '\\' => format!("\\{character}"),
        _ if character.is_control() => format!("\\x{:02x}", character as u32),
        _ => character.into(),
    };
    Ok(Value::string(format!("{quote}{}{quote}", text.chars().map(escape).collect::<String>())))
}

impl Lowering<'_, '_> {
    pub(super) fn formatted_string(&mut self, string: &ExprFString) -> Flow {
        let mut pieces = Vec::new();
        for part in string.value.iter() {
            match part {
                FStringPart::Literal(literal) => pieces.push(Value::string(literal.as_str())),
                FStringPart::FString(string) => {
                    for element in &string.elements {
                        match element {
                            InterpolatedStringElement::Literal(text) => {
                                pieces.push(Value::string(&*text.value))
                            }
                            InterpolatedStringElement::Interpolation(field) => {
                                pieces
                                    .extend(field.debug_text.iter().map(|text| Value::string(text.as_str())));
                                pieces.push(self.at(field.range, |this| this.field(field))?);
                            }
                        }
                    }
                }
            }
        }
        self.text(pieces)
    }

    fn field(&mut self, field: &InterpolatedElement) -> Flow {
        if field.format_spec.is_some() || field.conversion == ConversionFlag::Ascii {
            return Err(unsupported("a format specification in an f-string"));
        }
        let value = self.expression(&field.expression)?;
        let is_labelled = field.debug_text.is_some() && field.conversion == ConversionFlag::None;
        if is_labelled || field.conversion == ConversionFlag::Repr { represented(&value) } else { Ok(value) }
    }

    /// The pieces one after another: a constant string if they all are.
    pub(super) fn text(&self, pieces: Vec<Value>) -> Flow {
        let flatten =
            |piece: Value| if let Ty::Group(Group::Text, _) = piece.ty { piece.items() } else { vec![piece] };
        let pieces: Vec<Value> = pieces.into_iter().flat_map(flatten).collect();
        match pieces.iter().map(Value::as_str).collect::<Option<String>>() {
            Some(text) if text.len() > TEXT_BYTES => {
                Err(over_limit("this string has too many bytes", TEXT_BYTES))
            }
            Some(text) => Ok(Value::string(text)),
            None => self.group(Group::Text, pieces),
        }
    }

    pub(super) fn print(&mut self, arguments: &Arguments) -> Flow {
        let (mut separator, mut end) = (" ", "\n");
        for (name, value) in &arguments.keywords {
            match (&**name, value.as_str()) {
                ("sep", Some(text)) => separator = text,
                ("end", Some(text)) => end = text,
                ("sep" | "end" | "file", _) if value.is_none() => {}
                ("flush", _) => {}
                _ => return Err(unsupported(format!("`print` with `{name}` of type {}", value.ty))),
            }
        }
        let mut writer = Writer::default();
        for (position, value) in arguments.positional.iter().enumerate() {
            writer.text(if position == 0 { "" } else { separator });
            let has_items = |ty: &Ty| matches!(ty, Ty::Array(_) | Ty::Container(_));
            if self.has_heap() && super::closures::holds(&value.ty, &has_items) {
                self.emit_print(std::mem::take(&mut writer));
                self.call_named("treadle.print_items", vec![value.clone()])?;
            } else {
                writer.value(&self.ir, value)?;
            }
        }
        writer.text(end);
        self.emit_print(writer);
        Ok(Value::NONE)
    }

    fn emit_print(&mut self, writer: Writer) {
        let message = self.message(None, writer.pieces);
        self.ir.emit(Op::Print(message), &writer.values, &[]);
    }

    pub(super) fn raise(&mut self, exception: &Value) -> Flow<()> {
        let (Ty::Static(Static::Exception(class)) | Ty::Group(Group::Exception(class), _)) = &exception.ty
        else {
            return Err(typing(format!("cannot raise {}, which is not an exception", exception.ty)));
        };
        let (ExceptionClass { name, handle }, mut writer) = (class, Writer::default());
        let mut handle = handle.map(|handle| handle.0);
        match &exception.items()[..] {
            arguments if self.has_heap() && !self.is_library() => {
                let raise = Raise { class: class.handle, arguments: writer.thrown(&self.ir, arguments)? };
                handle = Some(self.compiler.raises.len() as u32);
                self.compiler.raises.push(raise);
            }
            [] => {}
            [argument] => writer.value(&self.ir, argument)?,
            arguments => writer.value(&self.ir, &Value::group(Group::Tuple, arguments.to_vec()))?,
        }
        let exception = match handle {
            Some(handle) => Exception::Custom { name: name.to_string(), handle },
            None => Exception::Builtin(name.to_string()),
        };
        self.fail_unless(self.ir.bool(false), exception, writer);
        Err(Stop::Diverged)
    }

    /// Raises the built-in `exception` unless `condition` holds.
    pub(super) fn check(&mut self, condition: Part, exception: &str, message: &str) {
        let writer = Writer { pieces: vec![Piece::Text(message.into())], values: Vec::new() };
        self.fail_unless(condition, Exception::Builtin(exception.into()), writer);
    }

    /// As [`Self::check`], with a message made of values. What follows a sure failure is dead.
    pub(super) fn check_with(&mut self, condition: Part, exception: &str, message: &[Value]) -> Flow<()> {
        let mut writer = Writer::default();
        message.iter().try_for_each(|piece| writer.value(&self.ir, piece))?;
        self.fail_unless(condition, Exception::Builtin(exception.into()), writer);
        if self.ir.as_int(condition) == Some(0) { Err(Stop::Diverged) } else { Ok(()) }
    }

    fn fail_unless(&mut self, condition: Part, exception: Exception, mut writer: Writer) {
        if self.ir.as_int(condition) != Some(1) {
            let message = self.message(Some(exception), writer.pieces);
            writer.values.insert(0, condition);
            self.ir.emit(Op::Check(message), &writer.values, &[]);
        }
    }

    fn message(&mut self, exception: Option<Exception>, pieces: Vec<Piece>) -> MessageId {
        let (messages, message) = (&mut self.compiler.module.messages, Message { exception, pieces });
        let known = messages.iter().find(|(_, known)| **known == message).map(|(id, _)| id);
        known.unwrap_or_else(|| messages.push(message))
    }
}
