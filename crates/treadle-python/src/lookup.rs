//! From the arguments of a call to code that is right for their types, their device and the globals.

use std::sync::Arc;

use pyo3::prelude::*;
use treadle_front::{Handle, Type};
use treadle_jit::{Arguments, Error, Specialization, Table, boundscheck_by_default};
use treadle_runtime::{Device, with_room_to_compile};

use crate::bindings::Bindings;
use crate::errors::Pending;
use crate::function::Function;
use crate::host::PythonHost;
use crate::placement::await_at_exit;
use crate::values::Call;

pub(crate) type Found<C> = Arc<Specialization<C, Bindings>>;

/// A kernel or an `njit` function, during one call from Python.
pub(crate) trait Callee<'py> {
    type Code;

    fn function(&self) -> &Bound<'py, Function>;
    fn pending(&self) -> &Pending;
    fn table(&self) -> &Table<Self::Code, Bindings>;
    /// The slot of each hidden argument, in order.
    fn captured(code: &Self::Code) -> &[u32];

    fn translate(
        &self,
        host: &mut PythonHost<'_, 'py>,
        function: Handle,
        arguments: (&Arguments, Vec<Type>),
        device: Device,
    ) -> Result<Self::Code, Error>;

    /// Finds or compiles the code for `call`, and adds the hidden arguments. `choose` gives the device for the
    /// arrays, and is asked again with the captured ones, which only a compilation tells.
    #[inline(always)]
    fn find(
        &self,
        call: &mut Call<'py>,
        choose: impl Fn(&Arguments, Option<&Bindings>) -> Result<Device, Error>,
    ) -> Result<Found<Self::Code>, Error> {
        let (py, hold) = (self.function().py(), |exception| self.pending().hold(exception));
        let (mut device, given) = (choose(&call.arguments, None)?, call.arguments.end());
        loop {
            let mut version = match self.table().find(&call.arguments, device) {
                Some(version) if version.bindings.are_current(py).map_err(hold)? => version,
                stale => self.compile(&call.arguments, &call.held, device, stale)?,
            };
            while !version.bindings.supply(py, Self::captured(&version.code), call).map_err(hold)? {
                version = self.compile(&call.arguments, &call.held, device, Some(version))?;
            }
            if Self::captured(&version.code).is_empty() || !call.arguments.is_placed() {
                return Ok(version);
            }
            device = choose(&call.arguments, Some(&version.bindings))?;
            if device == version.device {
                return Ok(version);
            }
            call.arguments.truncate(given);
        }
    }

    #[cold]
    fn compile(
        &self,
        arguments: &Arguments,
        held: &[Bound<'py, PyAny>],
        device: Device,
        stale: Option<Found<Self::Code>>,
    ) -> Result<Found<Self::Code>, Error> {
        let (py, hold) = (self.function().py(), |exception| self.pending().hold(exception));
        await_at_exit(py, device).map_err(hold)?;
        let mut host = PythonHost::new(py, self.pending());
        let handle = host.handle(self.function());
        if let Some(stale) = stale {
            host.changing = stale.bindings.changing(py).map_err(hold)?;
        }
        host.unchecked = (!boundscheck_by_default()?).then_some(handle);
        let types = host.types(arguments, held);
        let code = with_room_to_compile(|| self.translate(&mut host, handle, (arguments, types), device))?;
        Ok(self.table().insert(arguments, device, code, host.bindings))
    }
}
