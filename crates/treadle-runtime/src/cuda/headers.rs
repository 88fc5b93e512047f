//! Has a C++ compiler hold the tables against the vendors' own headers, which `.ci/vendors` installs.

use std::io::Write;
use std::mem::offset_of;
use std::path::Path;
use std::process::{Command, Stdio};

use super::constants::{self, Copy3d, CopyEnd, HipProperties};
use super::{Vendor, api, hiprtc, rtc};

pub(super) type Row = ([&'static str; 2], &'static [&'static str]);

const TABLES: [&[Row]; 3] = [api::Functions::ROWS, rtc::Functions::ROWS, hiprtc::Functions::ROWS];

/// Two types agree if a call passes them alike, and if the same holds for what our pointers point to.
const PRELUDE: &str = "
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
using u8 = uint8_t; using u16 = uint16_t; using u32 = uint32_t; using u64 = uint64_t; using usize = size_t;
using i32 = int32_t; using i64 = int64_t; using f32 = float; using c_char = char;
using Status = i32; using Handle = u64; using Address = u64;
template <class Theirs, class Ours> constexpr bool agree() {
    if constexpr (std::is_void_v<Theirs>) return true;
    else if constexpr (!std::is_pointer_v<Ours>)
        return sizeof(Theirs) == sizeof(Ours)
            && std::is_floating_point_v<Theirs> == std::is_floating_point_v<Ours>;
    else if constexpr (!std::is_pointer_v<Theirs>) return false;
    else return agree<std::remove_pointer_t<Theirs>, std::remove_pointer_t<Ours>>();
}
template <class Result, class... Ours> struct Row {
    template <class Returned, class... Theirs> static constexpr bool fits(Returned (*)(Theirs...)) {
        return agree<Returned, Result>() && (agree<Theirs, Ours>() && ...);
    }
};
#define TEXT(name) #name
#define EXPANDED(name) std::string_view(TEXT(name))
";

#[test]
fn the_tables_are_those_of_cuda_12() {
    // The header redirects a name that has been replaced, and the old symbol takes other types.
    let rows = TABLES.concat();
    let current = functions(Vendor::Nvidia, &rows).map(|(name, _)| format!("EXPANDED({name}) == \"{name}\""));
    check_nvidia(&["cu12/nvidia/cuda_runtime/include", "cu12/nvidia/cuda_nvrtc/include"], current.collect());
}

#[test]
fn the_tables_are_those_of_cuda_13() {
    check_nvidia(&["cu13/nvidia/cu13/include"], Vec::new());
}

#[test]
fn the_tables_are_those_of_hip() {
    let header = "#define __HIP_PLATFORM_AMD__\n#define __HIP_DISABLE_CPP_FUNCTIONS__\n\
                  #include <hip/hip_runtime_api.h>\n#include <hip/hiprtc.h>\n\
                  #include <amd_comgr/amd_comgr.h>\nusing HipProperties = hipDeviceProp_tR0600;";
    let layout = vec![
        format!("sizeof(HipProperties) == {}", size_of::<HipProperties>()),
        format!("offsetof(HipProperties, gcnArchName) == {}", offset_of!(HipProperties, architecture)),
    ];
    check(Vendor::Amd, &["hip-headers", "rocm/include"], header, layout);
}

fn check_nvidia(folders: &[&str], mut claims: Vec<String>) {
    let mut fields = vec![
        ("WidthInBytes".to_owned(), offset_of!(Copy3d, row_bytes)),
        ("Height".to_owned(), offset_of!(Copy3d, rows)),
        ("Depth".to_owned(), offset_of!(Copy3d, layers)),
    ];
    for (side, start) in [("src", offset_of!(Copy3d, from)), ("dst", offset_of!(Copy3d, to))] {
        let end = [
            ("MemoryType", offset_of!(CopyEnd, memory_type)),
            ("Host", offset_of!(CopyEnd, host)),
            ("Device", offset_of!(CopyEnd, device)),
            ("Pitch", offset_of!(CopyEnd, pitch)),
            ("Height", offset_of!(CopyEnd, rows)),
        ];
        fields.extend(end.map(|(name, offset)| (format!("{side}{name}"), start + offset)));
    }
    claims.extend(fields.iter().map(|(name, offset)| format!("offsetof(Copy3d, {name}) == {offset}")));
    claims.push(format!("sizeof(Copy3d) == {}", size_of::<Copy3d>()));
    let header = "#include <cuda.h>\n#include <nvrtc.h>\nusing Copy3d = CUDA_MEMCPY3D;";
    check(Vendor::Nvidia, folders, header, claims);
}

fn check(vendor: Vendor, folders: &[&str], header: &str, mut claims: Vec<String>) {
    claims.extend(signatures(vendor, &TABLES.concat()));
    let named = constants::ROWS.iter().map(|(names, value)| (names[vendor as usize], value.of(vendor)));
    claims.extend(
        named.filter(|(name, _)| !name.is_empty()).map(|(name, value)| format!("({name}) == {value}")),
    );
    hold(folders, header, claims);
}

/// Fails unless each claim is true after the header, whose folders are in `.vendors`.
pub(super) fn hold(folders: &[&str], header: &str, claims: Vec<String>) {
    let vendors = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.vendors");
    if !folders.iter().all(|folder| vendors.join(folder).exists()) {
        assert!(std::env::var_os("REQUIRE_VENDORS").is_none(), "the headers are missing: run .ci/vendors");
        return eprintln!("skipped, because the headers are missing: run .ci/vendors");
    }
    let claims: Vec<_> = claims.iter().map(|claim| format!("static_assert({claim});")).collect();

    let mut compiler = Command::new("g++")
        .args(["-std=c++17", "-fsyntax-only", "-w", "-xc++", "-"])
        .args(folders.iter().map(|folder| format!("-I{}", vendors.join(folder).display())))
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    write!(compiler.stdin.take().unwrap(), "{header}{PRELUDE}{}", claims.join("\n")).unwrap();
    let output = compiler.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Claims that each function takes and gives what its row says.
pub(super) fn signatures(vendor: Vendor, rows: &[Row]) -> Vec<String> {
    let claim = |(name, types): (&str, &[&str])| {
        let types: Vec<_> = types.iter().map(|rust| in_cpp(rust)).collect();
        format!("Row<{}>::fits(&{name})", types.join(", "))
    };
    functions(vendor, rows).map(claim).collect()
}

fn functions(vendor: Vendor, rows: &[Row]) -> impl Iterator<Item = (&'static str, &'static [&'static str])> {
    rows.iter()
        .map(move |(names, types)| (names[vendor as usize], *types))
        .filter(|(name, _)| !name.is_empty())
}

fn in_cpp(rust: &str) -> String {
    let name = rust.rsplit(char::is_whitespace).next().unwrap();
    format!("{name}{}", "*".repeat(rust.matches('*').count()))
}
