//! Runs the files under `tests/files`. Each starts with a comment that says what it shows.
//!
//! A file with `; passes: NAMES` holds pairs of functions: an input, and what the passes must make
//! of it. A lone function must stay as it is.
//! `; target: sse41` says what machine they vectorize for, if it isn't AVX-512, and a
//! workgroup is run 16 lanes at a time. The names of values and labels don't matter, nor where
//! constants stand.
//!
//! Any other file holds one function to run. Its argument points at the words of the `; before:`
//! lines, padded with zeros, and it must leave those of the `; after:` lines.

use std::path::{Path, PathBuf};

use softlane_jit::{
    Compiler,
    ir::{Function, Node, Region, Value, verify},
    passes::{ARRAYS, DEAD_CODE, PARAMS, SIMPLIFY, SSA, UNROLL},
    vectorize::{self, Machine},
    x86::{Isa, Target},
};

use crate::run::{Program, compilers};

const LANES: u32 = 16;

pub struct File {
    path: PathBuf,
    text: String,
}

/// Every file in a folder of `tests/files`, and in the folders inside that.
pub fn read(folder: impl AsRef<Path>) -> Vec<File> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(folder);
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty(), "{folder:?} is empty");
    paths.sort();
    let files = |path: PathBuf| match path.is_dir() {
        true => read(path),
        false => vec![File { text: std::fs::read_to_string(&path).unwrap(), path }],
    };
    paths.into_iter().flat_map(files).collect()
}

impl File {
    fn directive(&self, name: &str) -> Vec<&str> {
        let prefix = format!("; {name}:");
        let lines = self.text.lines().filter_map(|line| line.strip_prefix(&prefix));
        lines.flat_map(str::split_whitespace).collect()
    }

    /// The text of each function.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.text.split_inclusive("\n}\n")
    }

    fn check(&self) -> Result<(), String> {
        assert!(self.text.starts_with("; "), "{:?} doesn't say what it shows", self.path);
        let functions: Vec<Function> = self.sources().map(crate::parse_valid).collect();
        match (self.directive("passes").is_empty(), &functions[..], functions.as_chunks()) {
            (true, [function], _) => self.check_run(function),
            (false, [function], _) => self.check_passes([function; 2]),
            (false, _, (pairs, [])) => {
                pairs.iter().try_for_each(|pair| self.check_passes(pair.each_ref()))
            }
            _ => Err("it has the wrong number of functions".into()),
        }
    }

    fn check_passes(&self, [input, expected]: [&Function; 2]) -> Result<(), String> {
        let isa = match self.directive("target")[..] {
            [] => Isa::Avx512,
            ["avx2"] => Isa::Avx2,
            ["sse41"] => Isa::Sse41,
            _ => return Err("unknown target".into()),
        };
        let mut function = input.clone();
        for pass in self.directive("passes") {
            function = apply(pass, function, Target::new(isa).machine());
            verify(&function).map_err(|error| format!("after {pass}: {error}\n{function}"))?;
        }
        match [function, expected.clone()].map(canonical) {
            [found, expected] if found == expected => Ok(()),
            [found, expected] => Err(format!("expected\n{expected}but found\n{found}")),
        }
    }

    fn check_run(&self, function: &Function) -> Result<(), String> {
        let [mut before, expected] = ["before", "after"]
            .map(|name| self.directive(name).into_iter().map(word).collect::<Vec<_>>());
        assert!(expected.len() >= before.len().max(1), "{:?} expects too little", self.path);
        before.resize(expected.len(), 0);
        let unoptimized = |compiler| [compiler, Compiler { optimize: false, ..compiler }];
        compilers(function.lanes).into_iter().flat_map(unoptimized).try_for_each(|compiler| {
            let after = Program::new(compiler, function).run(&before);
            (after == expected).then_some(()).ok_or(format!("{compiler:?} left {after:?}"))
        })
    }
}

fn word(text: &str) -> u32 {
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).unwrap(),
        None if text.contains('.') => text.parse::<f32>().unwrap().to_bits(),
        None => text.parse::<i64>().unwrap() as u32,
    }
}

fn apply(name: &str, function: Function, machine: Machine) -> Function {
    match name {
        // Where there is no variable, `ssa` only copies the function through the builder.
        "builder" => (SSA.run)(function),
        "predicate" => vectorize::predicate(function, LANES),
        "workgroup" => vectorize::workgroup(function, LANES),
        "expand" => vectorize::expand(function, machine),
        "memory" => vectorize::memory(function, machine),
        _ => {
            let passes = [SSA, PARAMS, DEAD_CODE, SIMPLIFY, UNROLL, ARRAYS];
            let pass = passes.into_iter().find(|pass| pass.name == name);
            (pass.unwrap_or_else(|| panic!("there is no pass `{name}`")).run)(function)
        }
    }
}

/// The text of the function, with constants and the like in a fixed order at its start.
fn canonical(mut function: Function) -> String {
    let mut body = std::mem::take(&mut function.body);
    let mut leaves = Vec::new();
    take_leaves(&function, &mut body, &mut leaves);
    leaves.sort_by_key(|&leaf| format!("{:?}", function[leaf]));
    body.nodes.splice(..0, leaves.into_iter().map(Node::Inst));
    Function { body, ..function }.to_string()
}

fn take_leaves(function: &Function, region: &mut Region, leaves: &mut Vec<Value>) {
    region.nodes.retain_mut(|node| {
        match node {
            Node::Inst(v) if function[*v].args.is_empty() && function[*v].op.is_pure() => {
                leaves.push(*v);
                return false;
            }
            Node::Inst(_) => {}
            Node::If(_, body) | Node::Scope(_, body) => take_leaves(function, body, leaves),
        }
        true
    });
    if let Some(body) = &mut region.end.body {
        take_leaves(function, body, leaves);
    }
}

fn check_all(folder: &str) {
    let failure = |file: File| Some(format!("{}: {}\n", file.path.display(), file.check().err()?));
    let failures: String = read(folder).into_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "\n{failures}");
}

#[test]
fn builder() {
    check_all("builder");
}

#[test]
fn passes() {
    check_all("passes");
}

#[test]
fn vectorizer() {
    check_all("vectorizer");
}

#[test]
fn run() {
    check_all("run");
}
