//! Compiles the kernels of `probes.py`, with no interpreter.

use treadle_front::Object;
use treadle_jit::{Arguments, Dialect, Error, Executable};
use treadle_runtime::Device;
use treadle_text::{Checks, Module, TextHost};

pub(crate) fn compile(name: &str, arguments: &Arguments, device: Device) -> Result<Executable, Error> {
    let module =
        Module::parse("probes.py", include_str!("probes.py"), Checks::AsDeclared { by_default: false })?;
    let (mut host, probe) = TextHost::for_entry(&module.function(name).expect("the probe is in the file"));
    Executable::compile(&mut host, probe, Dialect::Item, name, arguments.types(&|_| Object::None), device)
}
