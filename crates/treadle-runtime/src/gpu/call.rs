//! Hands a launch to the vendor.
#![expect(unsafe_code, reason = "the vendors' handles and addresses are raw")]

use smallvec::SmallVec;
use treadle_gpu_source::{Dialect, Input, JOURNAL_WORD, TICKET_WORD};
use treadle_ir::Scalar;

use super::plan::Part;
use super::program::GpuProgram;
use super::version::Code;
use super::{Call, Parameter, within_limit};
use crate::handles::lock;
use crate::{Error, Launch, Memory, Stream};

impl GpuProgram {
    /// # Safety
    /// As for [`crate::Program::launch`]. The code must be made for this part of this launch.
    pub(super) unsafe fn call(
        &self,
        part: &Part,
        code: &Code,
        launch: Launch<'_>,
        stream: &Stream<'_>,
    ) -> Result<(), Error> {
        let is_cooperative = cooperates(part, code)?;
        // Held until the launch is queued, so that no drain comes between.
        let mut journal = code.table.as_ref().map(|table| (lock(stream.journal), table));
        // SAFETY: the stream's journal is that of its queue.
        let entry = journal.as_mut().map(|(it, table)| unsafe { it.enter(self.device, stream.queue, table) });
        let (journal_memory, ticket) = entry.transpose()?.unzip();

        for grid in &part.grids {
            let number = |&input: &Input| match input {
                Input::Word(JOURNAL_WORD | TICKET_WORD, _) => ticket.unwrap_or_default(),
                Input::Word(word, _) => launch.words[word as usize],
                Input::Single(word) => (f64::from_bits(launch.words[word as usize]) as f32).to_bits().into(),
                Input::Size(dimension, _) => launch.sizes[usize::from(dimension)] as u64,
                Input::FirstGroup(dimension) => grid.first_group[usize::from(dimension)] as u64,
            };
            let mut numbers = SmallVec::<[[u8; 8]; 32]>::new();
            code.inputs.iter().for_each(|input| numbers.push(number(input).to_le_bytes()));
            let mut parameters = SmallVec::<[Parameter<'_>; 32]>::new();
            for (&input, number) in code.inputs.iter().zip(&mut numbers) {
                match input {
                    Input::Word(JOURNAL_WORD, _) => parameters.push(Parameter::Memory(journal_memory)),
                    Input::Word(word, Scalar::Ptr) if self.target.dialect == Dialect::OpenCl => {
                        let buffer = self.buffer(word, stream);
                        let offset =
                            buffer.map_or(0, |it| launch.words[word as usize].wrapping_sub(it.address));
                        *number = offset.to_le_bytes();
                        parameters.extend([Parameter::Memory(buffer), Parameter::Bytes(number)]);
                    }
                    _ => parameters.push(Parameter::Bytes(&number[..input.scalar().bytes() as usize])),
                }
            }
            if code.local_bytes > 0 && self.target.dialect != Dialect::OpenCl {
                parameters.push(Parameter::Local(code.local_bytes));
            }
            let call =
                Call { groups: grid.groups, group: grid.group, parameters: &parameters, is_cooperative };
            // SAFETY: these are the parameters that the source was printed with.
            unsafe { self.device.launch(stream.queue, code.loaded, &call) }.or_else(|error| {
                // Only now, because NVIDIA's OpenCL runs larger groups than it owns up to.
                let items = grid.group.iter().product();
                within_limit(items, code.loaded.group_size, "work-items in a group of this kernel")?;
                Err(error)
            })?;
        }
        Ok(())
    }

    fn buffer(&self, word: u32, stream: &Stream<'_>) -> Option<Memory> {
        stream.buffers[self.arrays.iter().position(|&first| first == word)?]
    }
}

/// Whether the groups must all be resident at once. It is an error if they cannot be.
fn cooperates(part: &Part, code: &Code) -> Result<bool, Error> {
    let Some((span, resident)) = code.grid_barrier.filter(|_| part.groups > 1) else {
        return Ok(false);
    };
    if resident == 0 || part.grids.len() > 1 {
        let what = "this device cannot make its groups wait for each other; launch one group, or split the \
                    kernel in two here";
        return Err(Error::Unsupported { what: what.into(), span });
    }
    within_limit(part.groups as u64, resident, "groups that wait for each other")?;
    Ok(true)
}
