//! Questions about all the code in a region.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::{Exit, Function, Inst, Op, Region, Value};

impl Function {
    /// Visits the instructions in and below `region`, each before those nested in it.
    pub fn walk(&self, region: Region, visit: &mut impl FnMut(Inst)) {
        for &inst in &self[region].insts {
            visit(inst);
            for nested in self[inst].op.regions() {
                self.walk(nested, visit);
            }
        }
    }

    /// Visits `region` and every region below it.
    pub fn walk_regions(&self, region: Region, visit: &mut impl FnMut(Region)) {
        visit(region);
        self.walk(region, &mut |inst| self[inst].op.regions().into_iter().for_each(&mut *visit));
    }

    /// For each region, those whose exit leaves it.
    pub fn leavers(&self) -> SecondaryMap<Region, Vec<Region>> {
        self.leavers_in(self.body)
    }

    /// The same, of the exits in and below `outer`.
    pub fn leavers_in(&self, outer: Region) -> SecondaryMap<Region, Vec<Region>> {
        let mut leavers = SecondaryMap::<Region, Vec<Region>>::new();
        self.walk_regions(outer, &mut |region| {
            if let Exit::Leave(target, _) = self[region].exit {
                leavers[target].push(region);
            }
        });
        leavers
    }

    /// Whether some operation in or below `region` passes `test`.
    pub fn contains(&self, region: Region, test: &impl Fn(Op) -> bool) -> bool {
        let mut ops = self[region].insts.iter().map(|&inst| self[inst].op);
        ops.any(|op| test(op) || op.regions().into_iter().any(|nested| self.contains(nested, test)))
    }

    /// How often each value is used.
    pub fn use_counts(&self) -> SecondaryMap<Value, u32> {
        let mut uses = SecondaryMap::new();
        self.walk_regions(self.body, &mut |region| {
            let args = self[region].insts.iter().flat_map(|&inst| &self[inst].args);
            args.chain(self[region].exit.values()).for_each(|&arg| uses[arg] += 1);
        });
        uses
    }

    /// The number of instructions in and below `region`.
    pub fn size(&self, region: Region) -> usize {
        let mut count = 0;
        self.walk(region, &mut |_| count += 1);
        count
    }

    /// Whether there is a loop in or below `region`.
    pub fn has_loop(&self, region: Region) -> bool {
        self.contains(region, &Op::is_loop)
    }

    /// `region` and every region below it.
    pub fn regions_in(&self, region: Region) -> EntitySet<Region> {
        let mut regions = EntitySet::new();
        self.walk_regions(region, &mut |nested| regions.extend([nested]));
        regions
    }

    /// Whether control may go from inside `region` to somewhere other than its end, without failing.
    pub fn jumps_out(&self, region: Region) -> bool {
        let inner = self.regions_in(region);
        inner
            .iter()
            .any(|nested| matches!(self[nested].exit, Exit::Leave(target, _) if !inner.contains(target)))
    }

    /// The total of the arrays that it gives each work-item to itself.
    pub fn private_bytes(&self) -> u64 {
        let mut total = 0;
        self.walk(self.body, &mut |inst| {
            if let Op::Private { item_bytes, count } = self[inst].op {
                total += u64::from(item_bytes) * u64::from(count);
            }
        });
        total
    }
}
