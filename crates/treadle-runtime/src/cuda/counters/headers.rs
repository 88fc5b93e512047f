//! Holds the tables, numbers and structures against the vendors' headers.

use super::structure::Layout;
use super::{Vendor, activity, cupti, nvml, rocprofiler, smi};
use crate::cuda::headers::{Row, hold, signatures};

const CUPTI: &str = "
#include <cupti_activity.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
using Lend = uint64_t; using TakeBack = uint64_t;
";

#[test]
fn the_tables_are_those_of_cupti_12() {
    let folders = ["counters-cu12/nvidia/cuda_cupti/include", "cu12/nvidia/cuda_runtime/include"];
    check_cupti(&folders, ["Kernel9", "Memcpy6", "Memset4"], "==");
}

#[test]
fn the_tables_are_those_of_cupti_13() {
    let folders = ["counters-cu13/nvidia/cu13/include", "cu13/nvidia/cu13/include"];
    check_cupti(&folders, ["Kernel13", "Memcpy7", "Memset5"], "<=");
}

#[test]
fn the_tables_are_those_of_nvml() {
    for folder in ["counters-cu12/nvidia/nvml_dev/include", "counters-cu13/nvidia/cu13/include"] {
        let claims = claims(Vendor::Nvidia, nvml::Functions::ROWS, nvml::NUMBERS, nvml::LAYOUTS);
        hold(&[folder], &format!("#include <nvml.h>\n{}", aliases(nvml::LAYOUTS)), claims);
    }
}

#[test]
fn the_tables_are_those_of_rocm_smi() {
    let claims = claims(Vendor::Amd, smi::Functions::ROWS, smi::NUMBERS, &[]);
    hold(&["counters-smi/include"], "#include <rocm_smi/rocm_smi.h>\n", claims);
}

/// No package has all of its headers. These lack one structure, and the functions that do the counting.
#[test]
fn the_tables_are_those_of_rocprofiler() {
    let is_declared = |name: &str| name.ends_with("force_configure") || name.ends_with("available_agents");
    let rows: Vec<_> =
        rocprofiler::Functions::ROWS.iter().copied().filter(|row| is_declared(row.0[1])).collect();
    let layouts: Vec<_> =
        rocprofiler::LAYOUTS.iter().copied().filter(|it| it.0[0] != "CounterInfo").collect();
    let mut claims = claims(Vendor::Amd, &rows, rocprofiler::NUMBERS, &layouts);
    claims.push(format!("sizeof(rocprofiler_counter_record_t) == {}", size_of::<rocprofiler::Record>()));
    claims.push(format!("sizeof(rocprofiler_tool_configure_result_t) == {}", size_of::<rocprofiler::Tool>()));
    let header = "#include <rocprofiler-sdk/agent.h>\n#include <rocprofiler-sdk/registration.h>\n\
                  using Configure = uint64_t; using TakeAgents = uint64_t; using c_void = void;";
    hold(&["counters-rocprofiler"], header, claims);
}

/// `growth` compares the size that we give a call's parameters with the size that the header gives them.
fn check_cupti(folders: &[&str], records: [&str; 3], growth: &str) {
    let mut all = claims(Vendor::Nvidia, cupti::Functions::ROWS, cupti::NUMBERS, cupti::LAYOUTS);
    all.extend(claims(Vendor::Nvidia, &[], activity::NUMBERS, activity::LAYOUTS));
    let mut header = CUPTI.to_owned();
    for ([ours, theirs], _, fields) in cupti::LAYOUTS {
        let end = fields.iter().map(|(_, offset, size)| offset + size).max().unwrap();
        all.push(format!("{end} {growth} {theirs}_STRUCT_SIZE"));
        header += &format!("using {ours} = {theirs};\n");
    }
    for (([_, alias], ..), record) in activity::LAYOUTS.iter().zip(records) {
        header += &format!("using {alias} = CUpti_Activity{record};\n");
    }
    hold(folders, &header, all);
}

fn claims(vendor: Vendor, functions: &[Row], numbers: &[(&str, i32)], layouts: &[Layout]) -> Vec<String> {
    let mut claims = signatures(vendor, functions);
    claims.extend(numbers.iter().map(|(name, value)| format!("({name}) == {value}")));
    for ([_, theirs], size, fields) in layouts {
        claims.push(format!("sizeof({theirs}) >= {size}"));
        claims.extend(fields.iter().filter(|(name, ..)| !name.is_empty()).map(|(name, offset, size)| {
            format!("offsetof({theirs}, {name}) == {offset} && sizeof({theirs}::{name}) == {size}")
        }));
    }
    claims
}

/// Gives our names the size of our structures, which is all that a function may write.
fn aliases(layouts: &[Layout]) -> String {
    layouts.iter().map(|([ours, _], size, _)| format!("struct {ours} {{ char bytes[{size}]; }};\n")).collect()
}
