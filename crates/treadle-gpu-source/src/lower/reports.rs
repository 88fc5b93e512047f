//! The code that writes faults and prints to the journal.

use treadle_ir::{Ambient, Atomic, Binary, Compare, Function, Inst, MessageId, Op, Scalar, Value, Values};
use treadle_opt::{Builder, Copier};

use super::{FAULT_SITE, FAULT_VALUES};
use crate::journal::{self, Site};
use crate::{JOURNAL_WORD, Refusal, TICKET_WORD, Version};

/// The words of a fault's record that come before its values.
const FAULT_HEAD: usize = 4;

#[derive(Default)]
pub(super) struct Sites {
    pub(super) list: Vec<Site>,
    /// The most values that a fault has, and that fault. `None` if the kernel cannot fail.
    longest_fault: Option<(usize, Site)>,
}

impl Sites {
    pub(super) fn can_fail(&self) -> bool {
        self.longest_fault.is_some()
    }

    /// Keeps a fault in the work-item's variables.
    pub(super) fn note_fault(&mut self, builder: &mut Builder, message: MessageId, values: &[Value]) {
        builder.mark_cold();
        let number = self.number(builder, message);
        self.longest_fault = self
            .longest_fault
            .filter(|&(most, _)| most >= values.len())
            .or(Some((values.len(), self.list[number])));
        let site = builder.number(Scalar::U32, number as i128 + 1);
        builder.set(FAULT_SITE, site);
        // Widening waits for the report, since a GPU would spend time on it even where the check passes.
        for (first, &value) in (FAULT_VALUES..).step_by(2).zip(values) {
            let is_wide = builder.ty(value).scalar.bits() == 64
                && builder.function.as_int(value).is_none_or(|it| i32::try_from(it).is_err());
            let word = as_word(builder, value);
            let part = builder.cast(word, if is_wide { Scalar::I64 } else { Scalar::I32 });
            builder.set(first + u32::from(is_wide), part);
        }
    }

    fn number(&mut self, builder: &Builder, message: MessageId) -> usize {
        let site = Site { message, span: builder.span };
        self.list.iter().position(|&known| known == site).unwrap_or_else(|| {
            self.list.push(site);
            self.list.len() - 1
        })
    }
}

/// Lowers prints, and ends the kernel by reporting the fault that a work-item has noted.
pub(super) fn lower(
    function: &Function,
    version: &Version<'_>,
    sites: &mut Sites,
) -> Result<Function, Refusal> {
    let mut builder = Builder::new(function);
    let mut rule = |copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst| {
        let Op::Print(message) = function[inst].op else { return None };
        let site = builder.number(Scalar::U32, sites.number(builder, message) as i128);
        let mut record = vec![first_word(builder, site)];
        record.extend(copier.args(builder, inst).into_iter().map(|value| as_word(builder, value)));
        print(builder, &record);
        Some(Values::new())
    };
    Copier::new(function).inline(&mut builder, &mut rule, function.body, &[], &[]);
    if let Some((values, Site { span, .. })) = sites.longest_fault {
        let most = (journal::PRINTS - journal::FAULT) as usize / 8 - FAULT_HEAD;
        if values > most {
            return Err(Refusal {
                what: format!("a message on this device can hold only {most} numbers"),
                span,
            });
        }
        let has_failed = has_item_failed(&mut builder);
        builder.when(has_failed, |builder| report_fault(builder, version, values));
    }
    builder.leave(builder.function.body, &[]);
    Ok(builder.finish())
}

pub(super) fn has_item_failed(builder: &mut Builder) -> Value {
    let site = builder.get(FAULT_SITE, Scalar::U32);
    builder.compare_with(Compare::Ne, site, 0)
}

pub(super) fn has_launch_failed(builder: &mut Builder) -> Value {
    let (failed, own) = (update(builder, Atomic::Load, journal::FAILED_LAUNCH, &[]), launch_number(builder));
    builder.compare(Compare::Eq, failed, own)
}

/// An atomic on one of the journal's 32-bit numbers.
pub(super) fn update(builder: &mut Builder, op: Atomic, offset: u64, operands: &[Value]) -> Value {
    let place = [buffer(builder), builder.int(offset as i64)];
    builder.emit(Op::Atomic(op), &[&place, operands].concat(), &[Scalar::U32.into()])[0]
}

fn report_fault(builder: &mut Builder, version: &Version<'_>, values: usize) {
    builder.mark_cold();
    let (one, launch) = (builder.number(Scalar::U32, 1), launch_number(builder));
    update(builder, Atomic::Exchange, journal::FAILED_LAUNCH, &[launch]);
    let earlier = update(builder, Atomic::Exchange, journal::HAS_FAULT, &[one]);
    let is_first = builder.compare_with(Compare::Eq, earlier, 0);
    builder.when(is_first, |builder| {
        let site = builder.get(FAULT_SITE, Scalar::U32);
        let site = builder.binary_with(Binary::Sub, site, 1);
        let mut record = vec![first_word(builder, site); FAULT_HEAD];
        for dimension in 0..version.kernel.rank {
            let group = builder.ambient(Ambient::Id(dimension as u8));
            let first = builder.binary_with(Binary::Mul, group, version.group.sizes[dimension].into());
            // The device's own groups mean nothing to code that takes any.
            let local = if version.takes_any_group {
                builder.int(0)
            } else {
                builder.ambient(Ambient::LocalId(dimension as u8))
            };
            let id = builder.binary(Binary::Add, first, local);
            record[1 + dimension] = as_word(builder, id);
        }
        for first in (FAULT_VALUES..).step_by(2).take(values) {
            let parts = [builder.get(first, Scalar::I32), builder.get(first + 1, Scalar::I64)];
            let [narrow, wide] = parts.map(|part| as_word(builder, part));
            record.push(builder.binary(Binary::Or, narrow, wide));
        }
        let start = builder.int(0);
        write(builder, journal::FAULT, start, &record);
    });
}

fn print(builder: &mut Builder, record: &[Value]) {
    let room = i128::from((journal::BYTES - journal::PRINTS) / 8);
    builder.block(&[], |builder, done| {
        // Once the buffer is full the count stays still, so that it cannot wrap.
        let taken = update(builder, Atomic::Load, journal::PRINTED_WORDS, &[]);
        let has_room = builder.compare_with(Compare::Lt, taken, room);
        builder.when(has_room, |builder| {
            let length = builder.number(Scalar::U32, record.len() as i128);
            let start = update(builder, Atomic::Add, journal::PRINTED_WORDS, &[length]);
            let start = builder.cast(start, Scalar::I64);
            let fits = builder.compare_with(Compare::Le, start, room - record.len() as i128);
            builder.when(fits, |builder| {
                write(builder, journal::PRINTS, start, record);
                builder.leave(done, &[]);
            });
            let (is_last, end) =
                (builder.compare_with(Compare::Lt, start, room), builder.number(Scalar::U64, -1));
            builder.when(is_last, |builder| write(builder, journal::PRINTS, start, &[end]));
        });
        let one = builder.number(Scalar::U32, 1);
        update(builder, Atomic::Add, journal::LOST_PRINTS, &[one]);
        builder.leave(done, &[]);
    });
}

/// Writes a record `start` words after a byte offset.
fn write(builder: &mut Builder, offset: u64, start: Value, record: &[Value]) {
    for (number, &word) in (offset / 8..).zip(record) {
        let (buffer, index) = (buffer(builder), builder.binary_with(Binary::Add, start, number.into()));
        builder.store(buffer, index, word);
    }
}

fn buffer(builder: &mut Builder) -> Value {
    builder.word(JOURNAL_WORD, Scalar::Ptr)
}

fn ticket(builder: &mut Builder) -> Value {
    builder.word(TICKET_WORD, Scalar::U64)
}

fn launch_number(builder: &mut Builder) -> Value {
    let ticket = ticket(builder);
    builder.cast(ticket, Scalar::U32)
}

fn first_word(builder: &mut Builder, site: Value) -> Value {
    let (ticket, site) = (ticket(builder), builder.cast(site, Scalar::U64));
    let table = builder.binary_with(Binary::And, ticket, -1 << 32);
    builder.binary(Binary::Or, table, site)
}

/// A number in the low bits of a `U64`.
pub(super) fn as_word(builder: &mut Builder, value: Value) -> Value {
    let scalar = builder.ty(value).scalar;
    let bits = if scalar.is_float() { builder.bitcast(value, scalar.unsigned()) } else { value };
    builder.cast(bits, Scalar::U64)
}
