//! The values that a shader computes, statement by statement.
//!
//! The shader is made to log them, in naga's IR, where values still have their names and types. It
//! then runs as any other does, with its real neighbours, textures and arithmetic.

use std::{collections::BTreeMap, ops::Range};

use naga::{Module, ResourceBinding, ScalarKind, valid::ModuleInfo};

use super::probes::{self, Piece, Probe, Purpose};
use crate::compare::Number;

/// A copy of a shader that logs what it does.
///
/// Run [`Self::module`] on Softlane, with a storage buffer of zeros for the log, and give the buffer's
/// bytes to [`Self::read`]. Every invocation logs, so pick a pixel with a scissor rectangle.
pub struct Tracer {
    module: Module,
    probes: Vec<Probe>,
}

#[derive(Debug)]
pub struct Trace {
    /// In the order in which they started.
    pub invocations: Vec<Vec<Step>>,
    /// Whether the log had room for everything.
    pub is_complete: bool,
}

#[derive(Debug)]
pub struct Step {
    /// Bytes of the shader's source.
    pub source: Range<usize>,
    pub event: Event,
}

#[derive(PartialEq, Debug)]
pub enum Event {
    /// A scalar or a vector was named, stored or returned. The name is as in `hits[2].normal`.
    Value {
        name: String,
        components: Vec<Number>,
        is_bool: bool,
    },
    /// This is where the invocation first had a NaN.
    FirstNan,
    OutOfBounds {
        index: i64,
        length: u32,
    },
    Discard,
}

impl Tracer {
    /// The name of the log's variable.
    pub const LOG: &str = probes::LOG;

    /// `entry_point` is an index. The copy has no other.
    pub fn new(
        module: &Module,
        info: &ModuleInfo,
        entry_point: usize,
        log: ResourceBinding,
    ) -> Self {
        let (module, probes) = probes::insert(module, info, entry_point, log);
        Self { module, probes }
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    pub fn read(&self, log: &[u8]) -> Trace {
        let words: Vec<_> =
            log.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let (count, records) = probes::records(&words);
        let mut readers = BTreeMap::<u32, Reader>::new();
        for &[probe, invocation, _, _, a, b, c, d] in records.iter().take(count) {
            readers.entry(invocation).or_default().read(&self.probes, probe as usize, [a, b, c, d]);
        }
        let invocations = readers.into_values().map(|reader| reader.steps).collect();
        Trace { invocations, is_complete: count <= records.len() }
    }
}

#[derive(Default)]
struct Reader {
    steps: Vec<Step>,
    /// The last index that each probe of bounds saw.
    indices: BTreeMap<usize, i64>,
    had_nan: bool,
}

impl Reader {
    fn read(&mut self, probes: &[Probe], number: usize, words: [u32; 4]) {
        let Some(Probe { source, purpose, kind, count }) = probes.get(number) else { return };
        let decode = |&bits: &u32| match kind {
            ScalarKind::Float => Number::Float(f32::from_bits(bits)),
            ScalarKind::Sint => Number::Int(bits as i32),
            _ => Number::Uint(bits),
        };
        let components: Vec<_> = words[..*count].iter().map(decode).collect();
        let mut push = |event| self.steps.push(Step { source: source.clone(), event });
        if !self.had_nan && components.iter().any(|number| number.to_f64().is_nan()) {
            self.had_nan = true;
            push(Event::FirstNan);
        }
        match purpose {
            Purpose::Arithmetic => {}
            Purpose::Discard => push(Event::Discard),
            Purpose::Bounds => {
                let (index, length) = (components[0].to_f64() as i64, words[1]);
                self.indices.insert(number, index);
                if !(0..length.into()).contains(&index) {
                    push(Event::OutOfBounds { index, length });
                }
            }
            Purpose::Value(name) => {
                let text = |piece: &Piece| match piece {
                    Piece::Text(text) => text.clone(),
                    Piece::Index(probe) => format!("[{}]", self.indices.get(probe).unwrap_or(&0)),
                };
                let (name, is_bool) = (name.iter().map(text).collect(), *kind == ScalarKind::Bool);
                push(Event::Value { name, components, is_bool });
            }
        }
    }
}
