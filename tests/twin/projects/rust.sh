#!/bin/bash
# A Rust program with a library crate beside it, and no crates from a registry.
set -eu
mkdir -p src words/src ~/.cargo
cat >Cargo.toml <<'END'
[package]
name = "tally"
version = "0.1.0"
edition = "2021"

[dependencies]
words = { path = "words" }

[workspace]
END
printf '[package]\nname = "words"\nversion = "0.1.0"\nedition = "2021"\n' >words/Cargo.toml
cat >words/src/lib.rs <<'END'
pub fn count(text: &str) -> usize {
    text.split_whitespace().count()
}

#[test]
fn counts() {
    assert_eq!(count("a b"), 2);
}
END
printf 'fn main() {\n    println!("{}", words::count("a b c"));\n}\n' >src/main.rs
echo target >.gitignore
cargo generate-lockfile --offline
git add -A
git commit -qm Start
