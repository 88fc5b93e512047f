//! Turns private memory that is only accessed at constant offsets into plain values.

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use treadle_ir::{Constant, Exit, Function, Inst, Op, Region, Scalar, Value};

use crate::{keep, replace};

/// An array of more elements would not stay in registers anyway.
const MOST_ELEMENTS: usize = 32;

pub fn keep_in_registers(mut function: Function) -> Function {
    if !function.contains(function.body, &|op| matches!(op, Op::Private { .. })) {
        return function;
    }
    let (slots, slot_of) = find_slots(&function);
    if slots.is_empty() {
        return function;
    }
    let (body, state) = (function.body, vec![None; slots.len()]);
    let (loaded, threaded) = Default::default();
    Threader { function: &mut function, slots, slot_of, loaded, threaded }.region(body, state);
    replace(&function, keep)
}

struct Slot {
    buffer: Value,
    offset: i128,
    scalar: Scalar,
}

/// The slots, and the one that each access touches.
fn find_slots(function: &Function) -> (Vec<Slot>, SecondaryMap<Inst, Option<usize>>) {
    let (mut accesses, mut buffers) = (SecondaryMap::<Value, Vec<Inst>>::new(), Vec::new());
    function.walk(function.body, &mut |inst| match function[inst].op {
        Op::Private { .. } => buffers.push(function[inst].results[0]),
        Op::Load | Op::Store => accesses[function[inst].args[0]].push(inst),
        _ => {}
    });
    let (uses, mut slots, mut slot_of) = (function.use_counts(), Vec::<Slot>::new(), SecondaryMap::new());
    buffers.retain(|&buffer| accesses[buffer].len() == uses[buffer] as usize);
    for buffer in buffers {
        let first = slots.len();
        // Loads go first, since memory may be cleared as another type.
        accesses[buffer].sort_by_key(|&inst| function[inst].op == Op::Store);
        let place = |&inst: &Inst| {
            let (offset, scalar) =
                (function.as_int(function[inst].args[1])?, function.accessed(inst)?.scalar);
            let end = |offset, scalar: Scalar| offset + i128::from(scalar.bytes());
            let meets =
                |slot: &Slot| slot.offset < end(offset, scalar) && offset < end(slot.offset, slot.scalar);
            let number = first + slots[first..].iter().position(meets).unwrap_or(slots.len() - first);
            slots.extend((number == slots.len()).then_some(Slot { buffer, offset, scalar }));
            let fits = slots[number].offset == offset && slots[number].scalar.bytes() == scalar.bytes();
            (fits && number - first < MOST_ELEMENTS).then_some(number)
        };
        match accesses[buffer].iter().map(place).collect::<Option<Vec<_>>>() {
            Some(numbers) => {
                accesses[buffer].iter().zip(numbers).for_each(|(&inst, number)| slot_of[inst] = Some(number))
            }
            None => slots.truncate(first),
        }
    }
    (slots, slot_of)
}

/// Edits the function in place, passing each slot through the regions that write it.
struct Threader<'a> {
    function: &'a mut Function,
    slots: Vec<Slot>,
    slot_of: SecondaryMap<Inst, Option<usize>>,
    /// What stands for the result of each load.
    loaded: SecondaryMap<Value, PackedOption<Value>>,
    /// The slots that each region is also left with.
    threaded: SecondaryMap<Region, Vec<usize>>,
}

impl Threader<'_> {
    /// `state` has what each slot holds, if its memory exists here.
    fn region(&mut self, region: Region, mut state: Vec<Option<Value>>) {
        for inst in std::mem::take(&mut self.function[region].insts) {
            let loaded = &self.loaded;
            self.function[inst].args.iter_mut().for_each(|arg| *arg = loaded[*arg].expand().unwrap_or(*arg));
            let data = self.function[inst].clone();
            let mut convert = |value, to: Scalar| {
                self.function.append(region, Op::Bitcast, &[value], &[to.into()], data.span)[0]
            };
            match (data.op, self.slot_of[inst]) {
                (Op::Store, Some(slot)) => state[slot] = Some(convert(data.args[2], self.slots[slot].scalar)),
                (_, Some(slot)) => {
                    let (result, held) =
                        (data.results[0], state[slot].expect("memory is made before it is read"));
                    let ty = self.function.ty(result);
                    self.loaded[result] =
                        self.function.append(region, Op::Bitcast, &[held], &[ty], data.span)[0].into();
                }
                (Op::Private { .. }, _) => {
                    for (slot, held) in
                        self.slots.iter().zip(&mut state).filter(|(slot, _)| slot.buffer == data.results[0])
                    {
                        *held = Some(self.function.constant(Constant::from_bits(slot.scalar, 0)));
                    }
                    self.function[region].insts.push(inst);
                }
                _ => {
                    self.thread(inst, &mut state);
                    self.function[region].insts.push(inst);
                }
            }
        }
        if let Exit::Leave(target, values) = &mut self.function[region].exit {
            values.iter_mut().for_each(|value| *value = self.loaded[*value].expand().unwrap_or(*value));
            values.extend(self.threaded[*target].iter().filter_map(|&slot| state[slot]));
        }
    }

    fn thread(&mut self, inst: Inst, state: &mut [Option<Value>]) {
        let (op, mut written) = (self.function[inst].op, Vec::new());
        for region in op.regions() {
            self.function.walk(region, &mut |inner| {
                written.extend(self.slot_of[inner].filter(|_| self.function[inner].op == Op::Store))
            });
        }
        written.retain(|&slot| state[slot].is_some());
        written.sort_unstable();
        written.dedup();
        for region in op.regions() {
            let mut inner = state.to_vec();
            for &slot in written.iter().filter(|_| op.is_loop()) {
                self.function[inst].args.extend(state[slot]);
                inner[slot] = Some(self.function.add_param(region, self.slots[slot].scalar));
            }
            self.threaded[region].clone_from(&written);
            self.region(region, inner);
        }
        for slot in written.into_iter().filter(|_| !matches!(op, Op::Loop(_))) {
            state[slot] = Some(self.function.add_result(inst, self.slots[slot].scalar.into()));
        }
    }
}
