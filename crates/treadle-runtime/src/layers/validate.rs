//! `validate`: refuses a call that names a released handle, another device's, or bytes outside a buffer.
//!
//! An adopted handle that is really one of ours, as when an array goes to another library and comes back, is
//! held to the same rules as the original.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use treadle_ir::Argument;

use super::{Arguments, Call, Layer, Outcome, Reply};
use crate::handles::lock;
use crate::identity::Kind;
use crate::{Device, Handle, Identity, Native, Place, Shape, Transfer};

pub(super) static VALIDATE: Validate = Validate::new();

type Verdict = Result<(), String>;

pub(super) struct Validate(Mutex<Books>);

struct Books {
    alive: BTreeMap<Identity, Entry>,
    /// Those that we made, by the vendor's name for them.
    ours: BTreeMap<Key, Identity>,
}

/// Each adapter has its own names for each kind of handle.
type Key = (&'static str, Kind, u64);

struct Entry {
    device: Device,
    native: Native,
    bytes: u64,
    /// Whether `native` is an address, so that greater ones may lie inside the buffer.
    is_address: bool,
    /// The handle of ours that this one has adopted.
    original: Option<Identity>,
}

impl Validate {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(Books { alive: BTreeMap::new(), ours: BTreeMap::new() }))
    }
}

impl Layer for Validate {
    fn around(&self, device: Device, call: &Call<'_>, next: &mut dyn FnMut() -> Outcome) -> Outcome {
        let verdict = lock(&self.0).admit(device, call);
        verdict.map_err(|reason| format!("{reason}, in {call} on {device} (TREADLE_LAYERS=validate)"))?;
        next().inspect(|&reply| lock(&self.0).enter(device, call, reply))
    }
}

impl Books {
    fn admit(&mut self, device: Device, call: &Call<'_>) -> Verdict {
        let usable = |handle: Handle, kind| match handle.identity.kind() == kind {
            true => self.usable(device, handle.identity).map(drop),
            false => Err(format!("{handle} is no {kind:?}")),
        };
        let (queue, event) = (|it| usable(it, Kind::Queue), |it| usable(it, Kind::Event));
        match *call {
            Call::Finish { queue: it } | Call::Record { queue: it } | Call::Run { queue: it, .. } => {
                queue(it)
            }
            Call::HasHappened { event: it } | Call::Wait { event: it } => event(it),
            Call::QueueAfter { queue: waiting, event: awaited } => queue(waiting).and(event(awaited)),
            Call::Elapsed { start, end } => event(start).and(event(end)),
            Call::Copy { queue: it, transfer } => queue(it).and(self.transfer(device, transfer)),
            Call::Fill { queue: it, to, pattern, count } => {
                queue(it).and(self.place(device, to, pattern.len() as i128 * i128::from(count)))
            }
            Call::Launch { queue: it, arguments, .. } => queue(it).and(self.arrays(device, arguments)),
            Call::CopyOnHost { to, from, .. } => self.entry(to).and(self.entry(from)).map(drop),
            Call::CopyOut { from, .. } => self.entry(from).map(drop),
            Call::AdoptBuffer { native, bytes } => match self.original(device, Kind::Buffer, native) {
                Some((original, offset)) => self.inside(original, offset..offset + i128::from(bytes)),
                None => Ok(()),
            },
            Call::Adopt { handle } => match self.original(device, handle.identity.kind(), handle.native) {
                Some((original, _)) => self.usable(device, original).map(drop),
                None => Ok(()),
            },
            Call::Release { handle } => self.release(device, handle),
            Call::Context {}
            | Call::FreeBytes {}
            | Call::Allocate { .. }
            | Call::DefaultQueue {}
            | Call::CreateQueue { .. }
            | Call::Compile { .. }
            | Call::Build { .. }
            | Call::Routine { .. }
            | Call::Sweep { .. } => Ok(()),
        }
    }

    fn enter(&mut self, device: Device, call: &Call<'_>, reply: Reply) {
        let Some((identity, native)) = reply.made() else { return };
        let (kind, mut original) = (identity.kind(), None);
        match call {
            Call::Adopt { .. } | Call::AdoptBuffer { .. } => {
                original = self.original(device, kind, native).map(|(original, _)| original);
            }
            // Devices share the name of their default queue, and the CPU's queues and events have none.
            _ if native == Native::default() || device.is_host() && kind != Kind::Buffer => {}
            _ => drop(self.ours.insert((device.backend(), kind, native.0), identity)),
        }
        let is_address = matches!(reply, Reply::Buffer(memory) if memory.address != 0);
        let bytes = call.buffer_bytes().unwrap_or_default();
        self.alive.insert(identity, Entry { device, native, bytes, is_address, original });
    }

    /// An adopted handle may be released after its original.
    fn release(&mut self, device: Device, identity: Identity) -> Verdict {
        let entry = self.alive.get(&identity).ok_or_else(|| released(identity))?;
        belongs(identity, entry, device)?;
        let key = (device.backend(), identity.kind(), entry.native.0);
        if self.ours.get(&key) == Some(&identity) {
            self.ours.remove(&key);
        }
        self.alive.remove(&identity);
        Ok(())
    }

    /// The handle of ours that `native` names, and the offset into it.
    fn original(&self, device: Device, kind: Kind, native: Native) -> Option<(Identity, i128)> {
        let key = |native| (device.backend(), kind, native);
        let (&(.., start), &identity) = self.ours.range(key(0)..=key(native.0)).next_back()?;
        let (entry, offset) = (self.alive.get(&identity)?, native.0 - start);
        (offset == 0 || entry.is_address && offset < entry.bytes).then_some((identity, offset.into()))
    }

    fn entry(&self, identity: Identity) -> Result<&Entry, String> {
        let entry = self.alive.get(&identity).ok_or_else(|| released(identity))?;
        match entry.original.filter(|original| !self.alive.contains_key(original)) {
            Some(original) => Err(format!("{identity} has adopted {original}, and {}", released(original))),
            None => Ok(entry),
        }
    }

    fn usable(&self, device: Device, identity: Identity) -> Result<&Entry, String> {
        self.entry(identity).and_then(|entry| belongs(identity, entry, device).map(|()| entry))
    }

    fn inside(&self, buffer: Identity, Range { start, end }: Range<i128>) -> Verdict {
        let bytes = self.entry(buffer)?.bytes;
        if start < end && (start < 0 || end > bytes.into()) {
            return Err(format!("bytes {start} to {end} are not all inside {buffer}, which has {bytes}"));
        }
        Ok(())
    }

    fn place(&self, device: Device, place: Place, bytes: i128) -> Verdict {
        let Place::Device(memory, offset) = place else { return Ok(()) };
        self.usable(device, memory.identity)?;
        self.inside(memory.identity, offset.into()..bytes.saturating_add(offset.into()))
    }

    fn transfer(&self, device: Device, transfer: Transfer) -> Verdict {
        let Transfer { to, from, row_bytes, rows, to_pitch, from_pitch } = transfer;
        [(to, to_pitch), (from, from_pitch)].into_iter().try_for_each(|(place, pitch)| {
            if pitch < row_bytes {
                return Err(format!("rows of {row_bytes} bytes overlap at a pitch of {pitch}"));
            }
            let last_row = i128::from(rows.saturating_sub(1)).saturating_mul(pitch.into());
            self.place(device, place, last_row.saturating_add(row_bytes.into()))
        })
    }

    fn arrays(&self, device: Device, arguments: Arguments<'_>) -> Verdict {
        if arguments.iter().count() < arguments.kinds.len() {
            return Err(format!("{} words are too few for the kernel's arguments", arguments.words.len()));
        }
        arguments.iter().try_for_each(|given| {
            let (Argument::Array { item_bytes, .. }, Some((memory, offset))) = (given.kind, given.place)
            else {
                return Ok(());
            };
            self.usable(device, memory.identity)?;
            let shape = Shape::from_words(item_bytes as usize, given.extents, given.strides);
            let reach = shape.map_err(|error| error.to_string())?.reach();
            let at = |byte| i128::from(offset) + i128::from(byte);
            self.inside(memory.identity, at(reach.start)..at(reach.end))
        })
    }
}

fn released(identity: Identity) -> String {
    format!("{identity} has been released")
}

fn belongs(identity: Identity, entry: &Entry, device: Device) -> Verdict {
    if entry.device != device {
        return Err(format!("{identity} belongs to {}", entry.device));
    }
    Ok(())
}
