//! Functions and operators on float16. As in NumPy, they work in float32 and round the result.

use treadle_ir::Scalar;

use super::binding::Arguments;
use super::{Flow, Lowering};
use crate::value::{Group, Ty, Value};
use crate::{Callee, Number};

const MODULES: [&str; 6] = ["builtins", "operator", "math", "cmath", "numpy", "treadle"];

/// The functions whose answer depends on the format and not only on the value.
const FORMAT_BOUND: [&str; 4] = ["nextafter", "spacing", "ulp", "finfo"];

impl Lowering<'_, '_> {
    /// Calls a built-in function that has declined float16 arguments, if it takes them widened.
    pub(super) fn call_widened(&mut self, callee: &Callee, arguments: &Arguments) -> Flow<Option<Value>> {
        let Callee::Function { name, .. } = callee else { return Ok(None) };
        let is_suitable = |(module, name)| MODULES.contains(&module) && !FORMAT_BOUND.contains(&name);
        if !arguments.positional.iter().any(|it| it.ty.is_half())
            || !name.split_once('.').is_some_and(is_suitable)
        {
            return Ok(None);
        }
        let half = Ty::Number(Number::Half);
        let mut types = arguments.positional.iter().map(|it| &it.ty).filter(|ty| ty.number().is_some());
        let stays_half =
            types.all(|ty| self.function.promotion.arithmetic(ty, &half).is_some_and(|it| it.is_half()));
        let mut widened = arguments.clone();
        for value in &mut widened.positional {
            let is_weak_float = stays_half && matches!(value.ty, Ty::Literal(_)) && !value.ty.is_integral();
            if value.ty.is_half() || is_weak_float {
                *value = self.convert(&self.convert(value, &half)?, &Ty::real(Scalar::F32))?;
            }
        }
        let result = self.resolve(callee, &widened)?.ok();
        result.map(|result| if stays_half { self.narrowed(result) } else { Ok(result) }).transpose()
    }

    fn narrowed(&self, value: Value) -> Flow {
        match value.as_tuple() {
            Some(items) => {
                let items: Flow<Vec<_>> = items.into_iter().map(|item| self.narrowed(item)).collect();
                Ok(Value::group(Group::Tuple, items?))
            }
            None if value.ty.scalar() == Some(Scalar::F32) => self.convert(&value, &Ty::Number(Number::Half)),
            None => Ok(value),
        }
    }
}
