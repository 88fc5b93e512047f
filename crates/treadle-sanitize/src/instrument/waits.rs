//! Finds a work-item that waits for a later one, which cannot start until it has ended.
//!
//! A `while` loop that uses an atomic is *idle* for as long as all that it compares stays the same.

use rustc_hash::FxHashMap;
use treadle_ir::{Binary, Compare, Function, Inst, Op, Region, Scalar, Value};
use treadle_opt::Builder;

use crate::subject::barrier_scope;

/// So many idle trips take a second or two.
const PATIENCE: i128 = 1 << 26;
const ODD_MULTIPLIER: i128 = 0x2545_F491_4F6C_DD1D;

/// Offsets in private memory. Each atomic follows with the digest that it last saw.
const IDLE_TRIPS: i64 = 0;
const DIGEST: i64 = 8;

#[derive(Clone, Copy)]
enum Role {
    Loop,
    Comparison,
    Atomic { offset: i64 },
}

pub(super) struct Waits {
    roles: FxHashMap<Inst, Role>,
    variables: Value,
}

impl Waits {
    /// `None` if no loop can wait.
    pub(super) fn new(builder: &mut Builder, source: &Function) -> Option<Self> {
        let (uses, mut roles, mut count) = (source.use_counts(), FxHashMap::default(), 2);
        source.walk(source.body, &mut |inst| {
            let Op::Loop(body) = source[inst].op else { return };
            let mut own = Vec::new();
            own_instructions(source, body, &mut own);
            let observes = |&&inst: &&Inst| {
                matches!(source[inst].op, Op::Atomic(_)) && uses[source[inst].results[0]] > 0
            };
            // At a barrier the rest of the group runs.
            if !own.iter().any(|inst| observes(&inst))
                || source.contains(body, &|op| barrier_scope(op).is_some())
            {
                return;
            }
            roles.insert(inst, Role::Loop);
            let comparisons = own.iter().filter(|&&inst| matches!(source[inst].op, Op::Compare(_)));
            roles.extend(comparisons.map(|&inst| (inst, Role::Comparison)));
            for &inst in own.iter().filter(observes) {
                roles.insert(inst, Role::Atomic { offset: 8 * i64::from(count) });
                count += 1;
            }
        });
        let variables = Op::Private { item_bytes: 8, count };
        let variables =
            (!roles.is_empty()).then(|| builder.emit(variables, &[], &[Scalar::Ptr.into()])[0])?;
        let (waits, zero) = (Self { roles, variables }, builder.int(0));
        (0..count).for_each(|number| waits.set(builder, 8 * i64::from(number), zero));
        Some(waits)
    }

    /// Comes before each instruction. For an atomic that may wait, it gives whether patience has just run out.
    pub(super) fn watch(&self, builder: &mut Builder, inst: Inst, args: &[Value]) -> Option<Value> {
        let (role, zero) = (*self.roles.get(&inst)?, builder.int(0));
        match role {
            Role::Loop => self.set(builder, IDLE_TRIPS, zero),
            Role::Comparison => {
                for &arg in args {
                    let scalar = builder.ty(arg).scalar;
                    let bits = if scalar == Scalar::Bool {
                        arg
                    } else {
                        builder.bitcast(arg, Scalar::int(scalar.bits(), true))
                    };
                    let (digest, word) = (self.get(builder, DIGEST), builder.cast(bits, Scalar::I64));
                    let digest = builder.binary_with(Binary::Mul, digest, ODD_MULTIPLIER);
                    let digest = builder.binary(Binary::Xor, digest, word);
                    self.set(builder, DIGEST, digest);
                }
            }
            Role::Atomic { offset } => {
                let [idle, digest, last] =
                    [IDLE_TRIPS, DIGEST, offset].map(|offset| self.get(builder, offset));
                let (is_idle, more) =
                    (builder.compare(Compare::Eq, digest, last), builder.binary_with(Binary::Add, idle, 1));
                let idle = builder.select(is_idle, more, zero);
                for (offset, value) in [(IDLE_TRIPS, idle), (DIGEST, zero), (offset, digest)] {
                    self.set(builder, offset, value);
                }
                return Some(builder.compare_with(Compare::Eq, idle, PATIENCE));
            }
        }
        None
    }

    fn get(&self, builder: &mut Builder, offset: i64) -> Value {
        let offset = builder.int(offset);
        builder.load(self.variables, offset, Scalar::I64)
    }

    fn set(&self, builder: &mut Builder, offset: i64, value: Value) {
        let offset = builder.int(offset);
        builder.store(self.variables, offset, value);
    }
}

/// Those of a region that are in no loop inside it.
fn own_instructions(function: &Function, region: Region, found: &mut Vec<Inst>) {
    for &inst in &function[region].insts {
        if !matches!(function[inst].op, Op::Loop(_) | Op::For(_)) {
            found.push(inst);
            function[inst]
                .op
                .regions()
                .into_iter()
                .for_each(|inner| own_instructions(function, inner, found));
        }
    }
}
