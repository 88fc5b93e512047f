//! Lowered functions as C. No name or text of the user's gets into it: values are `v1`, `v2` and so on.

mod arithmetic;
mod control;
mod dialect;
mod memory;

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use treadle_ir::{Ambient, DataId, FuncId, Function, LocalId, LocalMemory, Op, Region, Scalar, Type, Value};
use treadle_opt::ranges::ValueRanges;

pub(crate) use self::dialect::Table;
use self::dialect::fill;
use crate::lower::Lowered;
use crate::pointers::{Space, roots};
use crate::{ENTRY, Input, JOURNAL_WORD, Version};

const NAMES_PER_LINE: usize = 12;
const ALIGNED: &str = "__attribute__((aligned(16)))";

pub(crate) struct Printed {
    pub(crate) text: String,
    pub(crate) inputs: Vec<Input>,
    pub(crate) local_bytes: u64,
}

/// What the functions have turned out to need.
#[derive(Default)]
struct Needs {
    /// With the name of each.
    inputs: Vec<(Input, String)>,
    tables: BTreeSet<DataId>,
    locals: BTreeSet<LocalId>,
    float64: bool,
    atomics_64: bool,
}

/// Prints the body of one function.
struct Printer<'a> {
    version: &'a Version<'a>,
    lowered: &'a Lowered,
    table: &'static Table,
    function: &'a Function,
    needs: &'a mut Needs,
    ranges: ValueRanges,
    leavers: SecondaryMap<Region, Vec<Region>>,
    /// For each region, what leaving it assigns to.
    joined: SecondaryMap<Region, Vec<String>>,
    /// All are declared at the top, by type. In inner scopes, each jump would go through code that ends
    /// their lifetimes, which compiles slowly, and which PoCL 3 gets wrong in a loop with a barrier.
    declared: BTreeMap<String, BTreeSet<String>>,
    text: String,
    depth: usize,
}

pub(crate) fn print(lowered: &Lowered, version: &Version<'_>) -> Printed {
    let (table, mut needs) = (Table::of(version.target.dialect), Needs::default());
    let mut functions = String::new();
    for &id in &lowered.called {
        let function = &lowered.module.functions[id];
        let body = body(lowered, version, function, &mut needs);
        functions += &format!("\n{} {{\n{body}}}\n", signature(table, id, function));
    }
    let body = body(lowered, version, &lowered.entry, &mut needs);
    let (parameters, arrays) = parameters(lowered, version, &needs);
    let (locals, local_bytes) = locals(lowered, table, &needs);
    let sizes = version.axes.map(|dimension| version.group.sizes[dimension].to_string());
    let group =
        fill(if version.takes_any_group { "" } else { table.group }, &sizes.each_ref().map(String::as_str));
    let kernel = format!("{} {group} void", table.kernel);

    let mut text = prelude(table, &needs);
    for &id in &needs.tables {
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let words: Vec<_> =
            lowered.module.data[id].chunks(8).map(|it| format!("{:#x}UL", word(it))).collect();
        text += &format!("{} u64 {id}[] = {{{}}};\n", table.table, words.join(", "));
    }
    text += &format!("{functions}\n{kernel}\n{ENTRY}({parameters}) {{\n{locals}{arrays}{body}}}\n");
    Printed { text, inputs: needs.inputs.into_iter().map(|(input, _)| input).collect(), local_bytes }
}

/// Memory may be viewed as any type, so every type may alias every other.
fn prelude(table: &Table, needs: &Needs) -> String {
    let mut text = table.prelude.to_owned();
    text += if needs.float64 { table.float64 } else { "" };
    text += if needs.atomics_64 { table.atomics_64 } else { "" };
    let mut define = |name: &str, scalar| {
        text += &format!("typedef {name} __attribute__((may_alias)) {};\n", type_name(scalar));
    };
    for (name, bits) in [("char", 8), ("short", 16), ("int", 32), (table.long, 64)] {
        define(&format!("signed {name}"), Scalar::int(bits, true));
        define(&format!("unsigned {name}"), Scalar::int(bits, false));
    }
    define("float", Scalar::F32);
    if needs.float64 {
        define("double", Scalar::F64);
    }
    text
}

/// A function gives its results in a structure.
fn signature(table: &Table, id: FuncId, function: &Function) -> String {
    let field = |(number, ty): (usize, &Type)| format!(" {} r{number};", type_name(ty.scalar));
    let fields: String = function.results.iter().enumerate().map(field).collect();
    let fields = if fields.is_empty() { " char none;" } else { &fields };
    let params =
        function.params().iter().map(|&param| format!("{} {param}", type_name(function.scalar(param))));
    let params = params.collect::<Vec<_>>().join(", ");
    format!("typedef struct {{{fields} }} of_{id};\n{} of_{id} {id}({params})", table.function)
}

fn body(lowered: &Lowered, version: &Version<'_>, function: &Function, needs: &mut Needs) -> String {
    needs.float64 |=
        function.results.iter().chain(&function.types(function.params())).any(|ty| ty.scalar == Scalar::F64);
    let mut printer = Printer {
        version,
        lowered,
        table: Table::of(version.target.dialect),
        function,
        needs,
        ranges: ValueRanges::new(function, |ambient, scalar| version.input(ambient, scalar)),
        leavers: function.leavers(),
        joined: SecondaryMap::new(),
        declared: BTreeMap::new(),
        text: String::new(),
        depth: 1,
    };
    printer.region(function.body);
    let declare = |(ty, names): (String, BTreeSet<String>)| {
        let names = Vec::from_iter(names);
        names.chunks(NAMES_PER_LINE).map(|names| format!("  {ty} {};\n", names.join(", "))).collect()
    };
    printer.declared.into_iter().map(declare).chain([printer.text]).collect()
}

/// The kernel's parameters, and the statements that find its arrays from them.
fn parameters(lowered: &Lowered, version: &Version<'_>, needs: &Needs) -> (String, String) {
    let (table, entry) = (Table::of(version.target.dialect), &lowered.entry);
    let mut written = EntitySet::new();
    entry.walk(entry.body, &mut |inst| {
        if let Op::Store | Op::Atomic(_) = entry[inst].op {
            written.extend(roots(entry, entry[inst].args[0]));
        }
    });
    let pointer = format!("{}u8*", table.spaces[Space::Global as usize]);
    let (mut parameters, mut arrays) = (Vec::new(), String::new());
    for (input, name) in &needs.inputs {
        parameters.push(match *input {
            Input::Word(JOURNAL_WORD, _) => format!("{pointer} {name}"),
            Input::Word(word, Scalar::Ptr) => {
                // `restrict` would let a compiler keep in a register, across a barrier, what others write.
                let is_shared = lowered.communicates
                    && written.iter().any(|root| entry.is_ambient(root, Ambient::Word(word)));
                let restrict = if version.are_arrays_apart && !is_shared { table.restrict } else { "" };
                if table.takes_offsets {
                    arrays += &format!("  {pointer} {name} = {name}_buffer + {name}_offset;\n");
                    format!("{pointer} {restrict}{name}_buffer, i64 {name}_offset")
                } else {
                    format!("{pointer} {restrict}{name}")
                }
            }
            _ => format!("{} {name}", type_name(input.scalar())),
        });
    }
    (parameters.join(", "), arrays)
}

/// The statements that declare local memory, and its size.
fn locals(lowered: &Lowered, table: &Table, needs: &Needs) -> (String, u64) {
    let (mut text, mut total) = (String::new(), 0u64);
    if let Some(all) = table.all_local.filter(|_| !needs.locals.is_empty()) {
        text = format!("  {all} {ALIGNED} unsigned char all_local[];\n");
    }
    for &id in &needs.locals {
        let LocalMemory::Bytes(bytes) = lowered.module.locals[id] else { unreachable!("its size is bound") };
        text += &match table.all_local {
            Some(_) => format!("  u8* shared{} = all_local + {total};\n", id.index()),
            None => format!("  local u8 shared{}[{}] {ALIGNED};\n", id.index(), bytes.max(1)),
        };
        total = total.saturating_add(bytes.saturating_add(15) & !15);
    }
    (text, total)
}

fn type_name(scalar: Scalar) -> String {
    let kind = match scalar {
        Scalar::Bool => return "bool".into(),
        _ if scalar.is_float() => 'f',
        _ if scalar.is_signed() => 'i',
        _ => 'u',
    };
    format!("{kind}{}", scalar.bits())
}

impl Printer<'_> {
    fn line(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("  ", self.depth).chain([line, "\n"]));
    }

    /// The name of a type that the kernel uses.
    fn ty(&mut self, scalar: Scalar) -> String {
        self.needs.float64 |= scalar == Scalar::F64;
        type_name(scalar)
    }

    fn declare(&mut self, ty: String, declarator: String) {
        self.declared.entry(ty).or_default().insert(declarator);
    }

    fn declare_value(&mut self, value: Value) {
        let (ty, declarator) = match self.function.scalar(value) {
            Scalar::Ptr => (self.qualified(value, Scalar::U8), format!("*{value}")),
            scalar => (self.ty(scalar), value.to_string()),
        };
        self.declare(ty, declarator);
    }

    fn define(&mut self, value: Value, expression: &str) {
        self.declare_value(value);
        self.line(&format!("{value} = {expression};"));
    }
}
