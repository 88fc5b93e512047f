"""Writes THIRD-PARTY.txt: the licence notices of all that is linked into Treadle's libraries.

Run it in .venv, after `cargo install cargo-bundle-licenses`, whenever a linked crate changes.
"""

import json
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from tempfile import NamedTemporaryFile

ROOT = Path(__file__).parents[1]
TARGETS = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"]
HEADER = """\
Treadle's libraries contain the software below. Each text follows the names of the parts that it covers.
The source of each crate, at that version, is in Cargo's registry. tools/list_licences.py writes this file.
"""
# Those of a crate's files that may cover code or data from elsewhere, which its own licence does not mention.
FURTHER_NOTICES = ["COPYING.*", "NOTICE*", "**/LICENSE-UNICODE"]


def output(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def linked_crates() -> set[str]:
    """Each as its name and version. Macros and build scripts leave none of their own code behind."""
    tree = ["cargo", "tree", "--locked", "--workspace", "--edges=normal,no-proc-macro", "--prefix=none"]
    lines = output(*tree, *(f"--target={target}" for target in TARGETS)).splitlines()
    return {" ".join(line.split()[:2]) for line in lines if line and not line.startswith("treadle")}


def standard_text(expression: str) -> str:
    """The wording that SPDX gives a licence and its exception, of which Rust ships a copy."""
    folder = Path(output("rustc", "--print=sysroot").strip(), "share/doc/rust/licenses")
    return "\n".join((folder / f"{name}.txt").read_text() for name in expression.split(" WITH "))


def crate_notices() -> Iterator[tuple[str, str]]:
    packages = json.loads(output("cargo", "metadata", "--locked", "--format-version=1"))["packages"]
    by_name = {f"{package['name']} v{package['version']}": package for package in packages}
    with NamedTemporaryFile() as file:
        output("cargo", "bundle-licenses", "--format=json", "--prefer=MIT", f"--output={file.name}")
        bundle = json.load(file)["third_party_libraries"]
    by_crate = {f"{crate['package_name']} v{crate['package_version']}": crate for crate in bundle}
    for name in sorted(linked_crates()):
        crate, package = by_crate[name], by_name[name]
        licences = {licence["license"]: licence["text"] for licence in crate["licenses"]}
        if " AND " not in crate["license"] and "Apache-2.0" in licences:
            licences = {"Apache-2.0": licences["Apache-2.0"]}
        for licence, text in licences.items():
            if licence.startswith("Unicode"):
                continue  # It is among the further notices.
            if text == "NOT FOUND":  # The crate was published without it.
                holders = ", ".join(package["authors"]) or f"the authors of {package['name']}"
                text = standard_text(licence).replace("<year> <copyright holders>", holders)
            yield name, text
        for pattern in FURTHER_NOTICES:
            for path in sorted(Path(package["manifest_path"]).parent.glob(pattern)):
                yield f"{name} ({path.name})", path.read_text()


def other_notices() -> Iterator[tuple[str, str]]:
    llvm = distribution("mlc-llvm-static")
    for part in "LLVM", "compiler-rt", "zlib", "zstd":
        yield part, Path(str(llvm.locate_file(f"mlc_llvm_static/licenses/{part}.txt"))).read_text()
    holders = "The Rust Project Developers"
    yield "Rust's standard library", standard_text("MIT").replace("<year> <copyright holders>", holders)
    yield "GCC's libstdc++ and libgcc", standard_text("GPL-3.0-or-later WITH GCC-exception-3.1")


def main() -> None:
    names_by_text = defaultdict(list)
    for name, text in (*other_notices(), *crate_notices()):
        names_by_text[text.replace("\r\n", "\n").strip("\n")].append(name)
    rule = "=" * 110
    sections = ["\n".join([rule, *names, rule, "", text, ""]) for text, names in names_by_text.items()]
    (ROOT / "THIRD-PARTY.txt").write_text("\n".join([HEADER, *sections]))


if __name__ == "__main__":
    main()
