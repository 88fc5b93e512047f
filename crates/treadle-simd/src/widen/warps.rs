//! What a warp does together, in a gang that is one.

use treadle_ir::{Binary, Inst, Op, Scalar, Values};
use treadle_opt::Builder;

use super::Widener;
use super::lanes::{Form, extract};

impl Widener<'_> {
    pub(super) fn shuffle(&self, builder: &mut Builder, inst: Inst) -> Form {
        let data = &self.source[inst];
        if self.shapes.is_uniform(data.results[0]) {
            return Form::Uniform(self.base(builder, data.args[0]));
        }
        let values = self.vector(builder, data.args[0]);
        if self.shapes.is_uniform(data.args[1]) {
            let place = self.base(builder, data.args[1]);
            let value = extract(builder, values, place);
            return Form::Vector(self.splat(builder, value));
        }
        // The places are mostly constants, and then the code generator makes one permutation of this.
        let places = self.vector(builder, data.args[1]);
        let fetch = |lane: u32| {
            let lane = builder.int(lane.into());
            let place = extract(builder, places, lane);
            extract(builder, values, place)
        };
        let fetched: Values = (0..self.gang.width).map(fetch).collect();
        Form::Vector(builder.compute(Op::Pack, &fetched, builder.ty(values)))
    }

    pub(super) fn vote(&self, builder: &mut Builder, inst: Inst) -> Form {
        let says_yes = self.vector(builder, self.source[inst].args[0]);
        let says_yes = builder.binary(Binary::And, self.mask, says_yes);
        let bits = builder.compute(Op::MaskBits, &[says_yes], Scalar::U64.into());
        let bits = builder.cast(bits, Scalar::I64);
        Form::Vector(self.splat(builder, bits))
    }
}
