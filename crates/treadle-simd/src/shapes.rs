//! How each value differs between the active lanes of a gang, and where those lanes part ways.

use cranelift_entity::{EntitySet, SecondaryMap};
use treadle_ir::{Ambient, Binary, Exit, Function, Inst, Module, Op, Region, Scope, Unary, Value};
use treadle_opt::only_computes;

/// Strides stay below this, so that lanes between two small values are between them in value too.
pub(crate) const STRIDE_LIMIT: i64 = 1 << 32;
/// A quotient by less than this changes within most gangs.
const LEAST_PERIOD: i128 = 64;
/// Each use of a piecewise value has a cold path that computes it again, so such chains are kept short.
const DEEPEST_PIECEWISE: u32 = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Shape {
    #[default]
    Uniform,
    /// `base + stride * lane`, a 64-bit integer. A stride of `None` is known only at run time. A value
    /// that is not `exact` is piecewise affine, as `i % n` is: a scalar test tells whether this gang is
    /// within one piece.
    Affine {
        stride: Option<i64>,
        exact: bool,
    },
    Varying,
}

impl Shape {
    pub(crate) const LANE: Self = Self::Affine { stride: Some(1), exact: true };

    fn join(self, other: Self) -> Self {
        if self == other { self } else { Self::Varying }
    }

    /// The shape of a value that has gone through an exit, which carries a base and nothing more.
    fn carried(self) -> Self {
        match self {
            Self::Uniform | Self::Affine { stride: Some(_), exact: true } => self,
            _ => Self::Varying,
        }
    }

    fn as_affine(self) -> Option<(Option<i64>, bool)> {
        match self {
            Self::Uniform => Some((Some(0), true)),
            Self::Affine { stride, exact } => Some((stride, exact)),
            Self::Varying => None,
        }
    }

    fn affine(stride: Option<i64>, exact: bool) -> Self {
        if stride == Some(0) && exact {
            return Self::Uniform;
        }
        Self::Affine { stride: stride.filter(|stride| stride.unsigned_abs() < STRIDE_LIMIT as u64), exact }
    }
}

/// By default there is one lane, and all is uniform.
#[derive(Default)]
pub struct Shapes {
    values: SecondaryMap<Value, Option<Shape>>,
    /// Regions whose end some lanes can reach while others run on: the early ones wait there.
    gathering: EntitySet<Region>,
    /// Regions from which some lanes can leave, to wait further out, while others run on.
    losing: EntitySet<Region>,
}

impl Shapes {
    /// Lanes are neighbours along one index.
    pub(crate) fn along(function: &Function, module: &Module, lane_id: Ambient) -> Self {
        Self::solve(function, module, false, &|it| if it == lane_id { Shape::LANE } else { Shape::Uniform })
    }

    /// `loads_vary` if lanes take turns at memory, rather than read it all at once.
    pub(crate) fn new(function: &Function, loads_vary: bool, ambient: impl Fn(Ambient) -> Shape) -> Self {
        Self::solve(function, &Module::default(), loads_vary, &ambient)
    }

    /// The result of a call varies, unless `module` shows that it need not.
    fn solve(
        function: &Function,
        module: &Module,
        loads_vary: bool,
        ambient: &dyn Fn(Ambient) -> Shape,
    ) -> Self {
        let (shapes, addresses) = (Self::default(), addresses(function));
        let mut solver = Solver {
            function,
            module,
            ambient,
            addresses,
            loads_vary,
            uneven: EntitySet::new(),
            depths: SecondaryMap::new(),
            shapes,
            enclosing: Vec::new(),
            has_changed: true,
        };
        while std::mem::take(&mut solver.has_changed) {
            solver.region(function.body, &[]);
        }
        solver.shapes
    }

    pub(crate) fn of(&self, value: Value) -> Shape {
        self.values[value].unwrap_or_default()
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.of(value) == Shape::Uniform
    }

    pub(crate) fn is_varying(&self, value: Value) -> bool {
        self.of(value) == Shape::Varying
    }

    /// The varying term and the uniform one, if `value` is such a sum.
    pub(crate) fn split_sum(&self, function: &Function, value: Value) -> Option<(Value, Value)> {
        let (Op::Binary(Binary::Add), &[x, y]) = function.producer(value)? else { return None };
        [(x, y), (y, x)].into_iter().find(|&(x, y)| self.is_varying(x) && self.is_uniform(y))
    }

    pub fn gathers_lanes(&self, region: Region) -> bool {
        self.gathering.contains(region)
    }

    pub fn loses_lanes(&self, region: Region) -> bool {
        self.losing.contains(region)
    }
}

/// The values from which the offset of some access is computed.
fn addresses(function: &Function) -> EntitySet<Value> {
    let (mut found, mut pending) = (EntitySet::new(), Vec::new());
    function.walk(function.body, &mut |inst| match function[inst].op {
        op if op.is_access() => pending.push(function[inst].args[1]),
        Op::Index { .. } => pending.extend(&function[inst].results),
        _ => {}
    });
    while let Some(value) = pending.pop() {
        if let (true, Some((op, args))) = (found.insert(value), function.producer(value))
            && op.is_repeatable()
        {
            pending.extend(args);
        }
    }
    found
}

/// The divisor that `op` with this constant amounts to, and whether it gives the remainder.
pub(crate) fn as_division(op: Binary, constant: Option<i128>) -> Option<(Option<i128>, bool)> {
    match (op, constant) {
        (Binary::FloorDiv | Binary::Mod, _) => Some((constant, op == Binary::Mod)),
        (Binary::Shr, Some(amount @ 0..62)) => Some((Some(1 << amount), false)),
        (Binary::And, Some(mask @ 0..0x3fff_ffff_ffff_ffff)) if (mask + 1).count_ones() == 1 => {
            Some((Some(mask + 1), true))
        }
        _ => None,
    }
}

struct Solver<'a> {
    function: &'a Function,
    module: &'a Module,
    ambient: &'a dyn Fn(Ambient) -> Shape,
    addresses: EntitySet<Value>,
    /// Whether lanes may read different values at one address.
    loads_vary: bool,
    /// The bodies of `For`s whose trips differ between lanes.
    uneven: EntitySet<Region>,
    /// For a value that is not exact, how many operations lead to it from one that is.
    depths: SecondaryMap<Value, u32>,
    shapes: Shapes,
    /// Each region around the current point, and the values that leaving it defines.
    enclosing: Vec<(Region, &'a [Value])>,
    has_changed: bool,
}

impl<'a> Solver<'a> {
    fn merge(&mut self, joined: Value, incoming: Shape) {
        let old = self.shapes.values[joined];
        let new = Some(old.map_or(incoming.carried(), |old| old.join(incoming)));
        self.has_changed |= new != old;
        self.shapes.values[joined] = new;
    }

    fn gather_at(&mut self, region: Region) {
        self.has_changed |= self.shapes.gathering.insert(region);
    }

    fn region(&mut self, region: Region, joined: &'a [Value]) {
        let function = self.function;
        self.enclosing.push((region, joined));
        for &inst in &function[region].insts {
            self.inst(inst);
        }
        if let Exit::Leave(target, values) = &function[region].exit {
            let depth = self.enclosing.iter().rposition(|(enclosing, _)| enclosing == target).unwrap_or(0);
            let crossed = &self.enclosing[depth + 1..];
            if crossed
                .iter()
                .any(|&(crossed, _)| self.shapes.gathers_lanes(crossed) || self.uneven.contains(crossed))
            {
                self.shapes.losing.extend(crossed.iter().map(|&(crossed, _)| crossed));
                self.gather_at(*target);
            }
            let is_gathered = self.shapes.gathers_lanes(*target);
            for (&joined, &value) in self.enclosing[depth].1.iter().zip(values) {
                self.merge(joined, if is_gathered { Shape::Varying } else { self.shapes.of(value) });
            }
        }
        self.enclosing.pop();
    }

    fn inst(&mut self, inst: Inst) {
        let function = self.function;
        let data = &function[inst];
        let (control, initial) = data.args.split_at(data.op.control_args());
        let diverges = !control.iter().all(|&arg| self.shapes.is_uniform(arg));
        match data.op {
            Op::If(..) | Op::Block(_) => {
                for region in data.op.regions() {
                    if diverges {
                        self.gather_at(region);
                    }
                    self.region(region, &data.results);
                }
                // The two arms of a branch share their results, so they must deliver them alike.
                if data.op.regions().into_iter().any(|region| self.shapes.gathers_lanes(region)) {
                    data.op.regions().into_iter().for_each(|region| self.gather_at(region));
                }
            }
            Op::Loop(body) | Op::For(body) => {
                let (index, carried) = function[body].params.split_at(data.op.index_params());
                if let (&[index], &[start, _, step]) = (index, control) {
                    self.merge(
                        index,
                        if self.shapes.is_uniform(step) { self.shapes.of(start) } else { Shape::Varying },
                    );
                }
                carried
                    .iter()
                    .zip(initial)
                    .for_each(|(&param, &value)| self.merge(param, self.shapes.of(value)));
                self.uneven.extend(diverges.then_some(body));
                self.region(body, carried);
                for (&result, &param) in data.results.iter().zip(carried) {
                    self.merge(result, if diverges { Shape::Varying } else { self.shapes.of(param) });
                }
            }
            _ => {
                let mut shape = self.transfer(inst);
                if let Shape::Affine { exact: false, .. } = shape {
                    let depth = 1 + data.args.iter().map(|&arg| self.depths[arg]).max().unwrap_or(0);
                    self.depths[data.results[0]] = depth;
                    shape = if depth > DEEPEST_PIECEWISE { Shape::Varying } else { shape };
                }
                data.results.iter().for_each(|&result| self.shapes.values[result] = Some(shape));
            }
        }
    }

    fn transfer(&self, inst: Inst) -> Shape {
        let data = &self.function[inst];
        match data.op {
            Op::Ambient(ambient) => (self.ambient)(ambient),
            Op::Lane => Shape::LANE,
            Op::Load if self.loads_vary => Shape::Varying,
            Op::Call(id)
                if data.args.iter().all(|&arg| self.shapes.is_uniform(arg))
                    && id < self.module.functions.next_key()
                    && only_computes(self.module, id) =>
            {
                Shape::Uniform
            }
            Op::Call(_) | Op::Get(_) | Op::Atomic(_) | Op::Private { .. } | Op::Vote(Scope::Warp) => {
                Shape::Varying
            }
            Op::Vote(_) | Op::All => Shape::Uniform,
            _ if data.args.iter().all(|&arg| self.shapes.is_uniform(arg)) => Shape::Uniform,
            _ => self.affine_transfer(inst).unwrap_or(Shape::Varying),
        }
    }

    fn affine_transfer(&self, inst: Inst) -> Option<Shape> {
        let data = &self.function[inst];
        let result = *data.results.first()?;
        let scalar = self.function.scalar(result);
        if !scalar.is_int() || scalar.bits() != 64 {
            return None;
        }
        let (stride, exact) = self.shapes.of(*data.args.first()?).as_affine()?;
        let op = match data.op {
            Op::Cast => return Some(Shape::affine(stride, exact)),
            Op::Unary(Unary::Neg) => return Some(Shape::affine(stride.map(|stride| -stride), exact)),
            Op::Index { .. } => {
                return self.shapes.is_uniform(data.args[1]).then_some(Shape::affine(stride, false));
            }
            Op::Binary(op) => op,
            _ => return None,
        };
        let [x, y] = [data.args[0], data.args[1]];
        let (other_stride, other_exact) = self.shapes.of(y).as_affine()?;
        let exact = exact && other_exact;
        let constant = self.function.as_int(y);
        let scaled = |factor: Option<i128>| match stride {
            Some(0) => Some(0),
            _ => stride?.checked_mul(factor? as i64),
        };
        let has_pieces =
            self.addresses.contains(result) && self.shapes.is_uniform(y) && matches!(stride, Some(-4..=4));
        Some(match op {
            Binary::Add => Shape::affine(stride.zip(other_stride).map(|(x, y)| x + y), exact),
            Binary::Sub => Shape::affine(stride.zip(other_stride).map(|(x, y)| x - y), exact),
            Binary::Mul if other_stride == Some(0) => Shape::affine(scaled(constant), exact),
            Binary::Mul if self.shapes.of(x).as_affine()?.0 == Some(0) => Shape::affine(None, exact),
            Binary::Shl if let Some(amount @ 0..32) = constant => {
                Shape::affine(scaled(Some(1 << amount)), exact)
            }
            Binary::Min | Binary::Max if has_pieces => Shape::affine(stride, false),
            _ => {
                let (divisor, is_remainder) = as_division(op, constant).filter(|_| has_pieces)?;
                divisor.is_none_or(|divisor| divisor >= LEAST_PERIOD).then_some(())?;
                Shape::affine(if is_remainder { stride } else { Some(0) }, false)
            }
        })
    }
}
