//! Lists and sets: making them, settling their types, and the intrinsics that the library builds on.

use std::rc::Rc;

use ruff_python_ast::Expr;
use ruff_text_size::TextRange;
use smallvec::smallvec;
use treadle_ir::{Contents, Exit, Op, Scalar};

use super::binding::Arguments;
use super::{Flow, Lowering, Stop, over_limit, typing, unsupported};
use crate::containers::{Container, HEADER_WORDS, Kind, are_alike, depth, join_items};
use crate::lessons::Lesson;
use crate::limits::TUPLE_DEPTH;
use crate::value::{Part, Static, Ty, Value};
use crate::{ArrayType, Layout, Number};

// Byte offsets in a header.
const LENGTH: i64 = 0;
const CAPACITY: i64 = 8;
const ITEMS: i64 = 16;

/// Declines anything but a list or a set.
fn container_of(value: &Value) -> Flow<Rc<Container>> {
    if let Ty::Container(container) = &value.ty { Ok(container.clone()) } else { Err(Stop::Declined) }
}

impl Lowering<'_, '_> {
    /// `[a, b]` or `{a, b}`.
    pub(super) fn display(&mut self, kind: Kind, range: TextRange, items: &[Expr]) -> Flow {
        let container = self.new_container(kind, range)?;
        if kind == Kind::Set || items.iter().any(Expr::is_starred_expr) {
            for item in items {
                let (name, item) = match item {
                    Expr::Starred(starred) => ("treadle.put_all", self.sequence_expression(&starred.value)?),
                    _ => ("treadle.put", self.nullable(item)?),
                };
                self.call_named(name, vec![container.clone(), item])?;
            }
        } else if !items.is_empty() {
            let (items, count) = (self.expression_list(items)?, self.ir.int(items.len() as u64));
            let block = self.reallocate(&container, count)?;
            for (position, item) in (0..).zip(items) {
                self.store_item(&container, block, self.ir.int(position), item)?;
            }
            self.set_first_length(&container, count);
        }
        Ok(container)
    }

    /// An empty one, of the type that earlier walks have found for the syntax at `range`.
    pub(super) fn new_container(&mut self, kind: Kind, range: TextRange) -> Flow {
        let site = self.site(range);
        let learned = |lesson: &Lesson| if let Lesson::Items(ty) = lesson { Some(ty.clone()) } else { None };
        let item = self.lessons(site).iter().rev().find_map(learned).unwrap_or(Ty::Unbound);
        self.empty_container(Container { kind, item, origin: Some(site) })
    }

    fn empty_container(&self, container: Container) -> Flow {
        if !self.has_heap() {
            return Err(unsupported(if container.kind == Kind::List {
                "a list in a kernel"
            } else {
                "a set in a kernel"
            }));
        }
        let allocate = Op::Allocate { item_bytes: 8, contents: Contents::Header };
        let header = self.ir.compute(allocate, &[self.ir.int(HEADER_WORDS)], Scalar::Ptr);
        Ok(Value { ty: container.into(), parts: smallvec![header] })
    }

    /// The constructors that give an empty container, whose type depends on where they are called.
    pub(super) fn construct_container(&mut self, name: &str, arguments: &Arguments) -> Option<Flow> {
        let range = TextRange::new(self.ir.span.start.into(), self.ir.span.end.into());
        let is_bare = arguments.positional.is_empty() && arguments.keywords.is_empty();
        Some(match name {
            "builtins.list" | "treadle.typed.List" if is_bare => self.new_container(Kind::List, range),
            "builtins.set" if is_bare => self.new_container(Kind::Set, range),
            "treadle.typed.List.empty_list" => {
                let class = arguments.by_name(&["item_type", "allocated"])?[0]?;
                let item = self.described_type(&class.ty);
                item.and_then(|item| self.empty_container(Container { kind: Kind::List, item, origin: None }))
            }
            _ => return None,
        })
    }

    /// `value` as an item of `container`, whose type widens to take it if it still can.
    fn admit(&mut self, container: &Container, value: Value) -> Flow {
        let value = self.present_member(value)?;
        let value = self.in_memory(value)?;
        let value = self.give_away(value)?.strong();
        self.make_room(container, &value.ty)?;
        self.convert(&value, &container.item)
    }

    /// Makes sure that `container` can hold a value of type `ty`.
    fn make_room(&self, container: &Container, ty: &Ty) -> Flow<()> {
        if container.kind == Kind::Set && ty.scalars().contains(&Scalar::Ptr) {
            return Err(typing(format!("a set cannot hold {ty}, which has no hash")));
        }
        if *ty == Ty::NONE {
            return Err(unsupported("None as an item of a list or a set"));
        }
        if depth(ty) > TUPLE_DEPTH {
            return Err(over_limit("lists are nested too deeply", TUPLE_DEPTH));
        }
        self.widen(container, ty)?;
        if can_hold(&container.item, ty) {
            return Ok(());
        }
        Err(match (&container.item, ty) {
            (Ty::Static(Static::Str(_)), Ty::Static(Static::Str(_))) => {
                unsupported("a list or a set of strings")
            }
            (Ty::Unbound, _) => {
                typing("the function that makes an empty list or set must also put an item in it")
            }
            _ => typing(format!("{} cannot hold {ty}", container.public())),
        })
    }

    /// Asks for another walk if the container's items can take a wider type, which `ty` needs.
    fn widen(&self, container: &Container, ty: &Ty) -> Flow<()> {
        let wider = join_items(&container.item, ty).filter(|joined| !are_alike(joined, &container.item));
        container.origin.zip(wider).map_or(Ok(()), |(site, wider)| self.revise(site, Lesson::Items(wider)))
    }

    /// Makes sure that a container of type `from` is also one of type `to`.
    pub(super) fn match_containers(&self, from: &Container, to: &Container) -> Flow<()> {
        if from.kind == to.kind && are_alike(&from.item, &to.item) {
            return Ok(());
        }
        if from.kind == to.kind {
            self.widen(from, &to.item)?;
            self.widen(to, &from.item)?;
        }
        Err(typing(format!("cannot convert {} to {}", from.public(), to.public())))
    }

    fn header_word(&self, container: &Value, offset: i64, scalar: Scalar) -> Part {
        self.load_part(container.parts[0], self.ir.int(offset), scalar)
    }

    fn set_header_word(&self, container: &Value, offset: i64, word: Part) {
        self.ir.emit(Op::Store, &[container.parts[0], self.ir.int(offset), word], &[]);
    }

    pub(super) fn container_length(&self, container: &Value) -> Part {
        self.header_word(container, LENGTH, Scalar::I64)
    }

    /// Whether an optional container has items. It has no header to read unless it `is_present`.
    pub(super) fn has_items_if(&self, is_present: Part, container: &Value) -> Part {
        let (zero, mut code) = (self.ir.int(0), self.ir.function());
        let (present, absent) = (code.new_region(), code.new_region());
        let length =
            code.append(present, Op::Load, &[container.parts[0], zero], &[Scalar::I64.into()], self.ir.span);
        code[present].exit = Exit::Leave(present, length);
        code[absent].exit = Exit::Leave(absent, smallvec![zero]);
        drop(code);
        self.ir.cast(self.ir.emit(Op::If(present, absent), &[is_present], &[Scalar::I64])[0], Scalar::Bool)
    }

    /// Sets the length of a list that nothing else has seen yet.
    pub(super) fn set_first_length(&self, list: &Value, length: Part) {
        self.set_header_word(list, LENGTH, length);
    }

    /// Gives the container a new buffer for its items, and gives that.
    pub(super) fn reallocate(&self, value: &Value, capacity: Part) -> Flow<Part> {
        let container = container_of(value)?;
        let allocate = Op::Allocate { item_bytes: container.item_bytes(), contents: container.contents() };
        let block = self.ir.compute(allocate, &[capacity], Scalar::Ptr);
        self.set_header_word(value, CAPACITY, capacity);
        self.set_header_word(value, ITEMS, block);
        Ok(block)
    }

    fn offset_of(&self, container: &Container, position: Part, offset: u32) -> Part {
        self.ir.advance(self.ir.int(offset), position, self.ir.int(container.item_bytes()))
    }

    /// The item at a position that is in use.
    pub(super) fn load_item(&mut self, value: &Value, position: Part) -> Flow {
        let container = container_of(value)?;
        if container.item == Ty::Unbound {
            // It is empty, so this cannot be reached.
            return Err(Stop::Diverged);
        }
        let block = self.header_word(value, ITEMS, Scalar::Ptr);
        let load =
            |(offset, scalar)| self.load_part(block, self.offset_of(&container, position, offset), scalar);
        Ok(Value { ty: container.item.clone(), parts: container.offsets().map(load).collect() })
    }

    pub(super) fn store_item(&mut self, value: &Value, block: Part, position: Part, item: Value) -> Flow<()> {
        let container = container_of(value)?;
        let item = self.admit(&container, item)?;
        for ((offset, scalar), part) in container.offsets().zip(item.parts) {
            let part = if scalar == Scalar::Bool { self.ir.cast(part, Scalar::U8) } else { part };
            self.ir.emit(Op::Store, &[block, self.offset_of(&container, position, offset), part], &[]);
        }
        Ok(())
    }

    /// Copies `count` items between two places, each a buffer and a position. They may overlap.
    fn move_items(&mut self, container: &Container, places: [(Part, Part); 2], count: Part) {
        let [to, from] =
            places.map(|(block, position)| self.address_in(block, self.offset_of(container, position, 0)));
        let operands = [to, from, self.offset_of(container, count, 0), places[0].0, places[1].0];
        self.emit_native("move_bytes", &operands, Scalar::I64);
    }

    /// The intrinsic `name`, if it is one of those for containers.
    pub(super) fn container_intrinsic(&mut self, name: &str, arguments: &[Value]) -> Option<Flow> {
        let (value, rest) = arguments.split_first()?;
        let container = container_of(value).ok()?;
        let block = |this: &Self, value| this.header_word(value, ITEMS, Scalar::Ptr);
        let vector = |this: &Self, number: Number, buffer, extent| {
            this.contiguous(number.into(), buffer, this.ir.int(0), &[extent])
        };
        let word = Number::Real(Scalar::I64);
        Some(match (name, rest) {
            ("header", []) => Ok(vector(self, word, value.parts[0], self.ir.int(HEADER_WORDS)).into()),
            ("empty_like", []) => self.empty_container(Container::clone(&container)),
            ("holds_numbers", []) => Ok(Value::bool(self.ir.bool(container.number().is_some()))),
            ("are_alike", [other]) => Ok(Value::bool(self.ir.bool(are_alike(&value.ty, &other.ty)))),
            ("numbers", []) => {
                let number = container.number().unwrap_or(Number::Real(Scalar::F64));
                let is_numeric = container.number().is_some() || container.item == Ty::Unbound;
                let array = || vector(self, number, block(self, value), self.container_length(value)).into();
                is_numeric.then(array).ok_or(Stop::Declined)
            }
            ("tags", []) => {
                let mut tags =
                    vector(self, word, block(self, value), self.header_word(value, CAPACITY, Scalar::I64));
                tags.axes[0].stride = self.ir.int(container.item_bytes());
                tags.ty = ArrayType { layout: Layout::Any, ..tags.ty };
                Ok(tags.into())
            }
            ("admit", [item]) => self.admit(&container, item.clone()),
            ("blank_item", []) if container.item == Ty::Unbound => {
                self.convert(&Value::UNBOUND, &Ty::real(Scalar::F64))
            }
            ("blank_item", []) => self.convert(&Value::UNBOUND, &container.item),
            ("load_item", [position]) => self.load_item(value, position.parts[0]),
            ("store_item", [position, item]) => self
                .store_item(value, block(self, value), position.parts[0], item.clone())
                .map(|()| Value::NONE),
            ("reallocate", [capacity, kept]) => {
                let (old, zero) = (block(self, value), self.ir.int(0));
                let new = self.reallocate(value, capacity.parts[0]).ok()?;
                if self.ir.as_int(kept.parts[0]) != Some(0) {
                    self.move_items(&container, [(new, zero), (old, zero)], kept.parts[0]);
                }
                Ok(Value::NONE)
            }
            ("move_items", [to, source, from, count]) => {
                let places = [(block(self, value), to.parts[0]), (block(self, source), from.parts[0])];
                self.move_items(&container, places, count.parts[0]);
                Ok(Value::NONE)
            }
            _ => return None,
        })
    }
}

/// Whether an item of type `item` can be made of a value of type `ty` with no loss but of range or precision.
fn can_hold(item: &Ty, ty: &Ty) -> bool {
    match (item, ty) {
        (Ty::Container(_), Ty::Container(_)) => true,
        (Ty::Group(group, items), Ty::Group(other, types))
            if group == other && items.len() == types.len() =>
        {
            items.iter().zip(types.iter()).all(|(item, ty)| can_hold(item, ty))
        }
        (Ty::Number(Number::Real(Scalar::Bool)), Ty::Number(_)) => item == ty,
        (Ty::Number(to), Ty::Number(from)) => {
            from.width() <= to.width() && (ty.is_integral() || !item.is_integral())
        }
        _ => join_items(item, ty).is_some_and(|joined| are_alike(&joined, item)),
    }
}
