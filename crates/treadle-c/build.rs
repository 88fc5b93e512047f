//! Names the shared library, and generates the header that a test compares with `include/treadle.h`.

use std::env;
use std::path::Path;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-changed=cbindgen.toml");
    println!(
        "cargo::rustc-cdylib-link-arg=-Wl,-soname,libtreadle.so.{}",
        env::var("CARGO_PKG_VERSION_MAJOR")?
    );
    // Helper threads and exit handlers outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    let builder = cbindgen::Builder::new().with_config(cbindgen::Config::from_file("cbindgen.toml")?);
    builder
        .with_src("src/lib.rs")
        .generate()?
        .write_to_file(Path::new(&env::var("OUT_DIR")?).join("treadle.h"));
    Ok(())
}
