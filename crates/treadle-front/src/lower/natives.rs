//! Calls of the runtime's functions.

use treadle_ir::{Binary, Op, Scalar};

use super::arrays::Array;
use super::classes::as_dtype;
use super::{Flow, Lowering, Stop, unsupported};
use crate::value::{Part, Ty, Value};
use crate::{Element, Number};

impl Lowering<'_, '_> {
    /// The intrinsic `native(name, result_type, *operands)`.
    pub(super) fn native(&mut self, arguments: &[Value]) -> Flow {
        let [name, result, operands @ ..] = arguments else { return Err(Stop::Declined) };
        let (Some(name), Some(Element::Number(Number::Real(result)))) = (name.as_str(), as_dtype(&result.ty))
        else {
            return Err(Stop::Declined);
        };
        if !self.has_heap() {
            return Err(unsupported("in a kernel, a function that only the CPU has"));
        }
        let (mut words, mut buffers) = (Vec::new(), Vec::new());
        operands.iter().try_for_each(|operand| self.operand_words(operand, &mut words, &mut buffers))?;
        Ok(Value::real(result, self.emit_native(name, &[words, buffers].concat(), result)))
    }

    /// An address does not keep its memory, so each array's buffer is passed too.
    fn operand_words(&self, operand: &Value, words: &mut Vec<Part>, buffers: &mut Vec<Part>) -> Flow<()> {
        match operand.ty {
            Ty::Number(_) | Ty::Literal(_) => words.extend(&operand.parts),
            Ty::Array(_) => {
                let Array { buffer, offset, .. } = Array::of(operand)?;
                words.push(self.address_in(buffer, offset));
                buffers.push(buffer);
            }
            _ => {
                let items = operand.as_tuple().ok_or(Stop::Declined)?;
                items.iter().try_for_each(|item| self.operand_words(item, words, buffers))?;
            }
        }
        Ok(())
    }

    pub(super) fn address_in(&self, buffer: Part, offset: Part) -> Part {
        self.ir.binary(Binary::Add, self.ir.compute(Op::Bitcast, &[buffer], Scalar::I64), offset)
    }

    pub(super) fn emit_native(&mut self, name: &str, operands: &[Part], result: Scalar) -> Part {
        let natives = &mut self.compiler.module.natives;
        let known = natives.iter().find(|(_, known)| *known == name).map(|(id, _)| id);
        let native = known.unwrap_or_else(|| natives.push(name.into()));
        self.ir.emit(Op::Native(native), operands, &[result])[0]
    }
}
