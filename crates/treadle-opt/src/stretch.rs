//! The values that go into and come out of some instructions in a row.

use cranelift_entity::{EntitySet, SecondaryMap};
use treadle_ir::{Function, Inst, Region, Value};

pub struct Stretch {
    defined: EntitySet<Value>,
    /// In order, once for each use.
    used: Vec<Value>,
}

impl Stretch {
    /// It includes the exit of the region that the instructions have `ended`.
    pub fn new(function: &Function, insts: &[Inst], ended: Option<Region>) -> Self {
        let (mut defined, mut used) = (EntitySet::new(), Vec::new());
        let mut note = |inst: Inst| {
            defined.extend(function[inst].results.iter().copied());
            used.extend(&function[inst].args);
            for nested in function[inst].op.regions() {
                defined.extend(function[nested].params.iter().copied());
                used.extend(function[nested].exit.values());
            }
        };
        for &inst in insts {
            note(inst);
            function[inst].op.regions().into_iter().for_each(|nested| function.walk(nested, &mut note));
        }
        used.extend(ended.iter().flat_map(|&region| function[region].exit.values()));
        used.sort_unstable();
        Self { defined, used }
    }

    pub fn defines(&self, value: Value) -> bool {
        self.defined.contains(value)
    }

    /// The values that it takes from earlier code, constants included, in order.
    pub fn inputs(&self) -> impl Iterator<Item = Value> {
        self.used.chunk_by(Value::eq).map(|uses| uses[0]).filter(|&value| !self.defined.contains(value))
    }

    /// Whether other code uses `value` too. `uses` counts all its uses.
    pub fn is_outlived_by(&self, value: Value, uses: &SecondaryMap<Value, u32>) -> bool {
        let own = self.used.partition_point(|&it| it <= value) - self.used.partition_point(|&it| it < value);
        own < uses[value] as usize
    }
}
