//! Arrays that a kernel makes: a work-item's own, and those that a group shares.

use treadle_ir::{Ambient, Binary, Op, Scalar};

use super::arrays::require_rank;
use super::binding::Arguments;
use super::classes::as_dtype;
use super::{Flow, Lowering, Stop, over_limit, typing};
use crate::Element;
use crate::compiler::Launch;
use crate::limits::ARRAY_BYTES;
use crate::shared::SharedMemory;
use crate::value::{Part, Value};

const PRIVATE: &str = "treadle.kernel_api.PrivateArray";
const LOCAL: &str = "treadle.cuda.local.array";
const SHARED: &str = "treadle.cuda.shared.array";

/// The functions that make an array. They are not in the library, where their call sites would be one.
pub(super) const ALLOCATORS: [&str; 3] = [PRIVATE, LOCAL, SHARED];

/// An array whose shape is known at compile time.
struct Fixed {
    element: Element,
    extents: Vec<Part>,
    count: u32,
}

impl Lowering<'_, '_> {
    /// Calls `name` if it is one of the [`ALLOCATORS`]. An alignment changes no result.
    pub(super) fn allocate(&mut self, name: &str, arguments: &Arguments) -> Option<Flow> {
        let (is_shared, option) = match name {
            PRIVATE => (false, "fill_zeros"),
            LOCAL | SHARED => (name == SHARED, "alignment"),
            _ => return None,
        };
        Some(match arguments.by_name(&["shape", "dtype", option]).as_deref() {
            Some([Some(shape), Some(dtype), _]) if is_shared => self.shared_array(shape, dtype),
            Some([Some(shape), Some(dtype), option]) => {
                self.private_array(shape, dtype, option.filter(|_| name == PRIVATE).unwrap_or(&Value::NONE))
            }
            _ => Err(Stop::Declined),
        })
    }

    pub(super) fn private_array(&mut self, shape: &Value, dtype: &Value, fill_zeros: &Value) -> Flow {
        let Fixed { element, extents, count } = self.fixed(shape, dtype)?;
        let buffer = self.ir.compute(Op::Private { item_bytes: element.bytes(), count }, &[], Scalar::Ptr);
        let array = Value::from(self.contiguous(element, buffer, self.ir.int(0), &extents));
        let fill = |this: &mut Self| {
            this.call_named("treadle.copy", vec![array.clone(), Value::int(this.ir.int(0))]).map(drop)
        };
        self.branch(self.truth(fill_zeros)?, fill, |_| Ok(()))?;
        Ok(array)
    }

    fn shared_array(&mut self, shape: &Value, dtype: &Value) -> Flow {
        self.require_groups()?;
        let Fixed { element, mut extents, count } = self.fixed(shape, dtype)?;
        let (shared, module) = (&mut self.compiler.shared, &mut self.compiler.module);
        let local = if (count, extents.len()) != (0, 1) {
            shared.fixed(module, self.ir.span, element, count)
        } else if self.compiler.launch == Launch::Cuda {
            let bytes =
                self.ir.compute(Op::Ambient(Ambient::Word(SharedMemory::SIZE_WORD)), &[], Scalar::I64);
            extents[0] = self.ir.binary(Binary::FloorDiv, bytes, self.ir.int(element.bytes().max(1)));
            shared.dynamic(module)
        } else {
            return Err(typing("only `cuda.jit` launches have dynamic shared memory; pass a LocalAccessor"));
        };
        let buffer = self.ir.compute(Op::Local(local), &[], Scalar::Ptr);
        Ok(self.contiguous(element, buffer, self.ir.int(0), &extents).into())
    }

    fn fixed(&mut self, shape: &Value, dtype: &Value) -> Flow<Fixed> {
        let element = as_dtype(&dtype.ty).ok_or_else(|| typing(format!("{} is not a dtype", dtype.ty)))?;
        let (mut extents, mut count) = (Vec::new(), 1);
        for extent in shape.one_or_many() {
            if !extent.ty.is_integral() {
                return Err(typing(format!(
                    "a shape must be an integer or a tuple of them, not {}",
                    shape.ty
                )));
            }
            let extent = self.known_int(extent.parts[0])?;
            let extent = extent.ok_or_else(|| typing("this array's shape must be known at compile time"))?;
            if extent < 0 {
                return Err(typing(format!("an array cannot have the negative extent {extent}")));
            }
            count = extent.saturating_mul(count);
            extents.push(self.ir.int(extent));
        }
        require_rank(extents.len())?;
        if count.saturating_mul(element.bytes().into()) > ARRAY_BYTES as i128 {
            return Err(over_limit("this array has too many bytes", ARRAY_BYTES));
        }
        Ok(Fixed { element, extents, count: count as u32 })
    }
}
