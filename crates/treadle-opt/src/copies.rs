//! Finds the joined values that are always one other value, such as the shape of two arrays that a loop swaps.

use cranelift_entity::{EntitySet, SecondaryMap};
use treadle_ir::{Constant, Exit, Function, Region, Value, Values};

use crate::for_each_flow;
use crate::ranges::{Interval, ValueRanges};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Source {
    #[default]
    NoneYet,
    One(Value),
    Several,
}

/// Makes their uses read the original, or the constant that `ranges` show them to be. Says whether any changed.
pub(crate) fn bypass_copies(function: &mut Function, ranges: &ValueRanges) -> bool {
    let (mut onward, mut joined) = (SecondaryMap::<Value, Values>::new(), EntitySet::new());
    for_each_flow(function, function.body, &function.leavers(), |from, to| {
        onward[from].push(to);
        joined.insert(to);
    });
    let mut sources = SecondaryMap::<Value, Source>::new();
    let originals = onward.iter().filter(|&(value, _)| !joined.contains(value));
    let mut pending: Vec<_> = originals
        .flat_map(|(value, next)| next.iter().map(move |&next| (next, Source::One(value))))
        .collect();
    while let Some((value, incoming)) = pending.pop() {
        let merged =
            if [Source::NoneYet, incoming].contains(&sources[value]) { incoming } else { Source::Several };
        if std::mem::replace(&mut sources[value], merged) != merged {
            pending.extend(onward[value].iter().map(|&next| (next, merged)));
        }
    }
    for value in joined.iter() {
        if let Some(number) = ranges.value(value).and_then(Interval::as_point) {
            sources[value] = Source::One(function.constant(Constant::int(function.scalar(value), number)));
        }
    }
    bypass(function, function.body, &sources, &mut EntitySet::new())
}

fn bypass(
    function: &mut Function,
    region: Region,
    sources: &SecondaryMap<Value, Source>,
    visible: &mut EntitySet<Value>,
) -> bool {
    let redirect = |function: &Function, visible: &EntitySet<Value>, values: &[Value]| -> Values {
        let original = |&value: &Value| match sources[value] {
            Source::One(original)
                if visible.contains(original) || function.as_constant(original).is_some() =>
            {
                original
            }
            _ => value,
        };
        values.iter().map(original).collect()
    };
    let (mut defined, mut has_changed) = (function[region].params.clone(), false);
    visible.extend(defined.iter().copied());
    for position in 0..function[region].insts.len() {
        let inst = function[region].insts[position];
        let args = redirect(function, visible, &function[inst].args);
        has_changed |= std::mem::replace(&mut function[inst].args, args) != function[inst].args;
        for nested in function[inst].op.regions() {
            has_changed |= bypass(function, nested, sources, visible);
        }
        defined.extend_from_slice(&function[inst].results);
        visible.extend(function[inst].results.iter().copied());
    }
    if let Exit::Leave(target, values) = &function[region].exit {
        function[region].exit = Exit::Leave(*target, redirect(function, visible, values));
    }
    for value in defined {
        visible.remove(value);
    }
    has_changed
}
