//! Variables, and the names outside a function.

use std::rc::Rc;
use std::sync::Arc;

use treadle_ir::{Ambient, Constant, LocalMemory, Op, Scalar, evaluate};

use super::binding::Arguments;
use super::lacking::conflict;
use super::{Flow, Lowering, Stop, recursion, typing, unsupported};
use crate::compiler::Capture;
use crate::library::{self, Member};
use crate::limits::descend;
use crate::value::{ExceptionClass, FunctionId, Group, Part, Static, TupleClass, Ty, Value};
use crate::{Handle, Number, Object, Type};

impl Lowering<'_, '_> {
    pub(super) fn read(&mut self, name: &str) -> Flow {
        let Some(slot) = self.slot(name) else { return self.read_outer(name) };
        let mut value = self.take(slot);
        if let Ty::Group(Group::Lent { .. }, _) = value.ty {
            value = value.items().swap_remove(0);
        }
        let check = |this: &mut Self, is_bound| {
            let message =
                format!("cannot access local variable '{name}' where it is not associated with a value");
            this.check(is_bound, "UnboundLocalError", &message);
        };
        match &value.ty {
            // A loop may yet bind it, so this cannot be a compile-time error.
            Ty::Unbound => {
                check(self, self.ir.bool(false));
                Err(Stop::Diverged)
            }
            _ if is_spent(&value.ty) => {
                Err(unsupported(format!("using the iterator `{name}` more than once")))
            }
            Ty::MaybeBound(_) if let Some((is_bound, content)) = value.flagged() => {
                check(self, is_bound);
                Ok(content)
            }
            Ty::Conflict(types) if let Ty::Static(Static::Private(site)) = types[0] => Err(self
                .make_serial(site, format!("`{name}` is read where an earlier iteration may have set it"))),
            Ty::Conflict(types) => Err(conflict(&format!("`{name}` is"), types.each_ref())),
            _ => Ok(value),
        }
    }

    pub(super) fn write(&mut self, name: &str, value: Value) -> Flow<()> {
        let slot = self.slot(name).ok_or_else(|| unsupported("assignment in a default value"))?;
        self.variables[slot] = self.as_declared(name, value)?;
        Ok(())
    }

    /// `value` with the type that `locals=` gives the variable `name`, if it gives one.
    pub(super) fn as_declared(&mut self, name: &str, value: Value) -> Flow {
        match self.function.locals.iter().find(|(declared, _)| **declared == *name) {
            Some((_, ty)) if value.ty != Ty::Unbound => self.fit(value, &ty.into()),
            _ => Ok(value),
        }
    }

    /// The number of a local variable. There are none yet while defaults are evaluated.
    pub(super) fn slot(&self, name: &str) -> Option<usize> {
        let scoped = self.scoped.iter().rfind(|(scoped, _)| scoped == name).map(|(_, slot)| slot);
        scoped
            .or(self.function.definition.locals.get(name))
            .copied()
            .filter(|&slot| slot < self.variables.len())
    }

    /// What a variable holds. An iterator has no state, and would start again, so it is moved out.
    pub(super) fn take(&mut self, slot: usize) -> Value {
        if self.variables[slot].ty.is_iterator() && !self.is_library() {
            return std::mem::replace(&mut self.variables[slot], Static::Spent.into());
        }
        self.variables[slot].clone()
    }

    fn read_outer(&mut self, name: &str) -> Flow {
        match self.function.id {
            FunctionId::User(function) | FunctionId::Inner(function, _) => {
                match self.compiler.host.variable(function, name)? {
                    Some(object) => self.object(&object),
                    // A signature compiles a function before its name is bound.
                    None if *self.function.definition.name == *name => match self.has_heap() {
                        true => self.object(&Object::Function(function)),
                        false => Err(recursion(name)),
                    },
                    None => Err(typing(format!("name `{name}` is not defined"))),
                }
            }
            FunctionId::Library(function) => match function.module.member(name)? {
                Some(member) => self.member(member),
                None if name.ends_with("Error") => {
                    self.object(&Object::Exception { name: name.into(), handle: None })
                }
                None => self.external(format!("builtins.{name}").into()),
            },
        }
    }

    pub(super) fn member(&mut self, member: Member) -> Flow {
        match member {
            Member::Function(function) => Ok(Static::Function(FunctionId::Library(function)).into()),
            Member::Constant(function) => {
                self.call_function(FunctionId::Library(function), &Arguments::default())
            }
            Member::Module(module) => Ok(Static::Module(module).into()),
            Member::External(name) if name.ends_with("Error") => {
                self.object(&Object::Exception { name, handle: None })
            }
            Member::External(name) => self.external(name),
        }
    }

    /// What library code means by a dotted name outside the library.
    pub(super) fn external(&mut self, name: Arc<str>) -> Flow {
        self.named(name, "object".into(), None)
    }

    fn named(&mut self, name: Arc<str>, kind: Arc<str>, handle: Option<Handle>) -> Flow {
        if let Some(Member::Function(function)) = library::value(&name)? {
            return self.member(Member::Constant(function));
        }
        Ok(self.well_known(&name).unwrap_or_else(|| Static::Named { name, kind, handle }.into()))
    }

    /// Constants and classes that need no interpreter to look them up.
    fn well_known(&self, name: &str) -> Option<Value> {
        use std::f64::consts;
        let (module, name) = name.split_once('.')?;
        let value = match (module, name) {
            ("math" | "cmath" | "numpy", "pi") => consts::PI,
            ("math" | "cmath" | "numpy", "e") => consts::E,
            ("math" | "cmath" | "numpy", "inf") => f64::INFINITY,
            ("math" | "cmath" | "numpy", "nan") => f64::NAN,
            ("math" | "cmath", "tau") => consts::TAU,
            ("numpy" | "treadle", _) => return Some(Static::NumberClass(Number::from_name(name)?).into()),
            _ => return None,
        };
        Some(self.literal(&[Constant::float(Scalar::F64, value)]))
    }

    pub(super) fn object(&mut self, object: &Object) -> Flow {
        Ok(match object {
            Object::None => Value::NONE,
            Object::Real(constant) => self.literal(&[*constant]),
            Object::Complex(real, imaginary) => self.literal(&[*real, *imaginary]),
            Object::Str(text) => Value::string(text.clone()),
            Object::Half(bits) => Value {
                ty: Ty::Number(Number::Half),
                parts: [self.ir.number(Scalar::U16, (*bits).into())][..].into(),
            },
            Object::Tuple(items) => self.objects(Group::Tuple, items.iter())?,
            Object::NamedTuple { class, name, fields } => {
                let group = Group::NamedTuple(TupleClass::new(*class, name, fields));
                self.objects(group, fields.iter().map(|(_, item)| item))?
            }
            Object::NamedTupleClass { class, name, fields } => {
                let class = TupleClass { handle: *class, name: name.clone(), fields: fields.clone() };
                Static::TupleClass(Rc::new(class)).into()
            }
            Object::Member(class, value) => Value::group(Group::Member(class.clone()), [self.object(value)?]),
            Object::NumberClass(number) => Static::NumberClass(*number).into(),
            Object::DType(number) => Static::DType(*number).into(),
            Object::Captured { slot, ty } => self.capture(*slot, ty)?,
            Object::Function(handle) => Static::Function(FunctionId::User(*handle)).into(),
            Object::Exception { name, handle } => {
                Static::Exception(ExceptionClass { name: name.clone(), handle: *handle }).into()
            }
            Object::Named { name, kind, handle } => self.named(name.clone(), kind.clone(), Some(*handle))?,
        })
    }

    fn objects<'o>(&mut self, group: Group, objects: impl Iterator<Item = &'o Object>) -> Flow {
        let items = objects.map(|item| descend(|| self.object(item))).collect::<Flow<_>>()?;
        self.group(group, items)
    }

    fn capture(&mut self, slot: u32, ty: &Type) -> Flow {
        if self.compiler.freezes_captures && matches!(ty, Type::Number(_)) {
            let object = self.compiler.host.freeze(slot)?;
            return self.object(&object);
        }
        let known = self.compiler.captures.iter().find(|capture| capture.slot == slot);
        let mut word = known.map(|capture| capture.first_word).unwrap_or_else(|| {
            let first_word = self.compiler.add_argument(ty);
            self.compiler.captures.push(Capture { slot, ty: ty.into(), first_word });
            first_word
        });
        let Value { ty, parts } = self.launch_argument(ty, &mut word);
        // It keeps the type that it had as a constant.
        Ok(Value { ty: self.literal_type(&ty), parts })
    }

    /// Reads a value that the launch passes in the words from `next` on.
    pub(super) fn launch_argument(&mut self, ty: &Type, next: &mut u32) -> Value {
        let mut word = |this: &Self, scalar| {
            *next += 1;
            this.ir.compute(Op::Ambient(Ambient::Word(*next - 1)), &[], scalar)
        };
        let parts = match ty {
            Type::Tuple(items) => {
                items.iter().flat_map(|item| self.launch_argument(item, next).parts).collect()
            }
            Type::NamedTuple { fields, .. } => {
                fields.iter().flat_map(|(_, item)| self.launch_argument(item, next).parts).collect()
            }
            Type::Array(array) => {
                let start = [word(self, Scalar::Ptr), self.ir.int(0)];
                start.into_iter().chain((0..2 * array.rank).map(|_| word(self, Scalar::I64))).collect()
            }
            Type::LocalAccessor(array) => {
                let local = self.compiler.module.locals.push(LocalMemory::Argument { word: *next });
                let buffer = self.ir.compute(Op::Local(local), &[], Scalar::Ptr);
                let extents = (1..=array.rank.into()).map(|axis: u32| {
                    self.ir.compute(Op::Ambient(Ambient::Word(*next + axis)), &[], Scalar::I64)
                });
                let value =
                    self.contiguous(array.element, buffer, self.ir.int(0), &extents.collect::<Vec<_>>());
                *next += 1 + 2 * u32::from(array.rank);
                return value.into();
            }
            _ => Ty::from(ty).scalars().into_iter().map(|scalar| word(self, scalar)).collect(),
        };
        Value { ty: ty.into(), parts }
    }

    pub(super) fn known_int(&mut self, part: Part) -> Flow<Option<i128>> {
        Ok(self.known_constant(part)?.and_then(Constant::as_int))
    }

    /// The value of a number that a type depends on. Captured numbers in it become constants.
    pub(super) fn known_constant(&mut self, part: Part) -> Flow<Option<Constant>> {
        /// Bounds the search, since operands are shared.
        const OPERATIONS: usize = 32;
        self.frozen(part, &mut { OPERATIONS })
    }

    fn frozen(&mut self, part: Part, budget: &mut usize) -> Flow<Option<Constant>> {
        let Some((op, args)) = self.ir.producer(part).filter(|(op, _)| op.is_pure() && *budget > 0) else {
            return Ok(self.ir.as_constant(part));
        };
        *budget -= 1;
        if let Op::Ambient(Ambient::Word(word)) = op {
            let mut captures = self.compiler.captures.iter();
            let Some(capture) = captures.find(|it| it.first_word == word && it.ty.scalar().is_some()) else {
                return Ok(None);
            };
            let object = self.compiler.host.freeze(capture.slot)?;
            return Ok(if let Object::Real(constant) = object { Some(constant) } else { None });
        }
        let constants =
            args.into_iter().map(|arg| self.frozen(arg, budget)).collect::<Flow<Option<Vec<_>>>>()?;
        Ok(constants.and_then(|constants| evaluate(op, &constants, self.ir.scalar(part))))
    }
}

fn is_spent(ty: &Ty) -> bool {
    match ty {
        Ty::Optional(ty) | Ty::MaybeBound(ty) => is_spent(ty),
        Ty::Conflict(types) => types.iter().any(is_spent),
        _ => *ty == Ty::Static(Static::Spent),
    }
}
