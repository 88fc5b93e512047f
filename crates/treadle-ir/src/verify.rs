//! Checks the rules in the crate's documentation: scopes, exits and operand types.

use cranelift_entity::EntitySet;

use crate::{
    Atomic, Binary, Exit, Function, InstData, MessageId, Module, Op, Piece, Region, Scalar, Scope, Type,
    Unary, Value,
};

/// Says what is wrong with `function`, if anything is. `module` holds what it refers to.
pub fn verify(module: &Module, function: &Function) -> Result<(), String> {
    let mut verifier = Verifier { module, function, visible: EntitySet::new(), enclosing: Vec::new() };
    verifier.region(function.body, &function.results).map_err(|fault| format!("{fault} in {function}"))
}

struct Verifier<'a> {
    module: &'a Module,
    function: &'a Function,
    visible: EntitySet<Value>,
    /// Each region around the current point, and the types that it is left with.
    enclosing: Vec<(Region, Vec<Type>)>,
}

impl Verifier<'_> {
    fn region(&mut self, region: Region, left_with: &[Type]) -> Result<(), String> {
        let function = self.function;
        let data = &function[region];
        self.enclosing.push((region, left_with.to_vec()));
        self.visible.extend(data.params.iter().copied());
        for &inst in &data.insts {
            let inst = &function[inst];
            self.uses(&inst.args)?;
            if !self.is_well_typed(inst) {
                return Err(format!("wrong types for {:?} of {:?}", inst.op, inst.args));
            }
            let left_with = if let Op::Loop(_) = inst.op { &inst.args } else { &inst.results };
            for nested in inst.op.regions() {
                self.region(nested, &function.types(left_with))?;
            }
            self.visible.extend(inst.results.iter().copied());
        }
        if let Exit::Leave(target, values) = &data.exit {
            self.uses(values)?;
            match self.enclosing.iter().rfind(|(enclosing, _)| enclosing == target) {
                Some((_, types)) if types[..] == function.types(values)[..] => {}
                Some(_) => return Err(format!("{region} leaves {target} with the wrong types")),
                None => return Err(format!("{region} leaves {target}, which is not around it")),
            }
        }
        for &value in data.params.iter().chain(data.insts.iter().flat_map(|&inst| &function[inst].results)) {
            self.visible.remove(value);
        }
        self.enclosing.pop();
        Ok(())
    }

    fn uses(&self, values: &[Value]) -> Result<(), String> {
        let is_visible = |value| self.visible.contains(value) || self.function.as_constant(value).is_some();
        match values.iter().find(|&&value| !is_visible(value)) {
            Some(value) => Err(format!("{value} is used outside its scope")),
            None => Ok(()),
        }
    }

    fn fills(&self, message: MessageId, values: &[Type]) -> bool {
        let holes = self.module.messages[message].pieces.iter().flat_map(|piece| match *piece {
            Piece::Text(_) => vec![],
            Piece::Number(scalar) => vec![scalar.into()],
            Piece::Complex(scalar) => vec![scalar.into(); 2],
        });
        holes.collect::<Vec<Type>>() == values
    }

    fn is_well_typed(&self, inst: &InstData) -> bool {
        const BOOL: Type = Type { scalar: Scalar::Bool, lanes: 1 };
        const I64: Type = Type { scalar: Scalar::I64, lanes: 1 };
        const PTR: Type = Type { scalar: Scalar::Ptr, lanes: 1 };
        let params = |region: Region| self.function.types(&self.function[region].params);
        let masks = |mask: &Type, ty: &Type| *mask == Scalar::Bool.lanes(ty.lanes);
        let (args, results) = (self.function.types(&inst.args), self.function.types(&inst.results));
        let has_mask = inst.op.is_collective() && args.last() == Some(&Scalar::U32.into());
        match (inst.op, &args[..args.len() - usize::from(has_mask)], &results[..]) {
            (Op::Unary(op), [x], [r]) => x == r && unary_accepts(op, x.scalar),
            (Op::Binary(op), [x, y], [r]) => x == r && y == r && binary_accepts(op, x.scalar),
            (Op::Compare(_), [x, y], [r]) => x == y && masks(r, x),
            (Op::Fma, [x, y, z], [r]) => x == r && y == r && z == r && r.scalar.is_float(),
            (Op::Select, [c, x, y], [r]) => x == r && y == r && (*c == BOOL || masks(c, r)),
            (Op::Cast, [x], [r]) => x.lanes == r.lanes && x.scalar != Scalar::Ptr && r.scalar != Scalar::Ptr,
            (Op::Bitcast, [x], [r]) => x.lanes == r.lanes && x.scalar.bits() == r.scalar.bits(),
            (Op::Ambient(_) | Op::Get(_) | Op::Lane, [], [_]) | (Op::Set(_), [_], []) => true,
            (Op::Data(_) | Op::Stack(_) | Op::Local(_) | Op::Private { .. }, [], [PTR]) => true,
            (Op::Fence(_) | Op::Barrier(_), [], [])
            | (Op::Vote(Scope::Warp | Scope::Group), [BOOL], [I64]) => true,
            (Op::Allocate { .. }, [I64], [PTR]) | (Op::HasStack, [], [BOOL]) | (Op::Native(_), _, [_]) => {
                true
            }
            (Op::Mark, [], [I64]) | (Op::MayAlias, [PTR, PTR], [BOOL]) => true,
            (Op::Collect, [I64, I64, buffers @ ..], []) => buffers.iter().all(|&buffer| buffer == PTR),
            (Op::Launch(sweep), args, []) => {
                let body = &self.module.functions[self.module.sweeps[sweep].function];
                args == &body.types(body.params())[..]
            }
            (Op::Shuffle, [x, I64], [r]) => x == r,
            (Op::Atomic(op), [PTR, I64, operands @ ..], [old]) => {
                let count = usize::from(op != Atomic::Load) + usize::from(op == Atomic::CompareExchange);
                operands == vec![*old; count] && old.scalar.bits() >= 32
            }
            (Op::Index { .. }, [x, y], [r]) => {
                x == r && y == r && matches!(r.scalar, Scalar::I32 | Scalar::I64)
            }
            (Op::Check(message), [BOOL, values @ ..], []) | (Op::Print(message), values, []) => {
                self.fills(message, values)
            }
            (Op::Load, [PTR, I64], [value]) | (Op::Store | Op::StreamingStore, [PTR, I64, value], []) => {
                value.scalar != Scalar::Bool
            }
            (Op::Call(callee), args, results) => {
                let callee = &self.module.functions[callee];
                // A vectoriser adds the work-item's indices.
                args.starts_with(&callee.types(callee.params())) && results == callee.results
            }
            (Op::If(then, otherwise), [BOOL], _) => params(then).is_empty() && params(otherwise).is_empty(),
            (Op::Block(body), [], _) => params(body).is_empty(),
            (Op::Loop(body), carried, []) => carried == &params(body)[..],
            (Op::For(body), [I64, I64, I64, carried @ ..], results) => {
                carried == results && args[2..] == params(body)[..]
            }
            (Op::Report(_), _, [])
            | (Op::Poll | Op::Iteration, [I64], [])
            | (Op::Prefetch, [PTR, I64], []) => true,
            (Op::Splat | Op::Pick { .. }, [x], [r]) | (Op::Extract, [x, I64], [r]) => x.scalar == r.scalar,
            (Op::Pack | Op::Interleave, parts @ [x, ..], [r]) => {
                parts.iter().all(|part| part == x) && *r == x.scalar.lanes(x.lanes * parts.len() as u32)
            }
            (Op::All | Op::Any | Op::MaskBits, [mask], [_]) => mask.scalar == Scalar::Bool,
            (Op::MaskedLoad | Op::Gather, [PTR, I64, .., mask], [value])
            | (Op::MaskedStore | Op::Scatter, [PTR, I64, .., value, mask], []) => masks(mask, value),
            _ => false,
        }
    }
}

fn unary_accepts(op: Unary, scalar: Scalar) -> bool {
    use Unary::*;
    match op {
        Neg | Abs => scalar.is_int() || scalar.is_float(),
        Not => scalar.is_int() || scalar == Scalar::Bool,
        Sqrt | Floor | Ceil | Trunc | RoundEven => scalar.is_float(),
        CountOnes | LeadingZeros | TrailingZeros => scalar.is_int(),
    }
}

fn binary_accepts(op: Binary, scalar: Scalar) -> bool {
    use Binary::*;
    match op {
        Add | Sub | Mul => scalar.is_int() || scalar.is_float(),
        Div | CopySign => scalar.is_float(),
        FloorDiv | Mod | Min | Max | Shl | Shr => scalar.is_int(),
        And | Or | Xor => scalar.is_int() || scalar == Scalar::Bool,
        Quotient => scalar.is_unsigned(),
    }
}
