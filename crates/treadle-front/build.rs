//! Embeds the kernel-language library, with an index of its overloads so that a name finds its file
//! without any other being parsed.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=library");
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("library");
    let mut paths = python_files(&root)?;
    paths.sort();

    let mut files = String::new();
    let mut entries = Vec::new();
    for (file, path) in paths.iter().enumerate() {
        let module = path.strip_prefix(&root)?.with_extension("").to_string_lossy().replace('/', ".");
        writeln!(files, "({module:?}, include_str!({path:?})),")?;
        let text = fs::read_to_string(path)?;
        entries.extend(overloads(&text).into_iter().map(|(key, target, name)| (key, target, file, name)));
    }
    // The sort is stable, so a name's overloads stay in the order of their registration.
    entries.sort_by(|a, b| a.0.cmp(&b.0));

    let (file_count, entry_count) = (paths.len(), entries.len());
    let index = format!(
        "const FILE_COUNT: usize = {file_count};
         static FILES: [(&str, &str); FILE_COUNT] = [{files}];
         static OVERLOADS: [((&str, &str), &str, usize, &str); {entry_count}] = {entries:?};"
    );
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("library.rs"), index)?)
}

fn python_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(python_files(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "py") {
            files.push(path);
        }
    }
    Ok(files)
}

/// `((decorator, name), target, function)` for each name in a line like `@overload("a", "b", target="c")`.
fn overloads(text: &str) -> Vec<((String, String), String, String)> {
    let mut found = Vec::new();
    let mut pending = Vec::new();
    for (head, rest) in text.lines().filter_map(|line| line.split_once('(')) {
        if head.starts_with("@overload") {
            let (names, target) = rest.split_once("target=").unwrap_or((rest, "\"generic\""));
            let target = target.trim_matches(['"', ')']);
            pending.extend(names.split('"').skip(1).step_by(2).map(|name| (&head[1..], name, target)));
        } else if let Some(function) = head.strip_prefix("def ") {
            for (decorator, name, target) in pending.drain(..) {
                found.push(((decorator.into(), name.into()), target.into(), function.into()));
            }
        }
    }
    found
}
