//! Chooses the number of lanes. Shaders are long chains of dependent operations, so running
//! several registers' worth side by side hides latency, until they no longer fit in registers.

use cranelift_entity::SecondaryMap;

use super::{Classes, Machine};
use crate::ir::{Function, Lanes, Node, Op, Region, Type, Value};

/// Each register more multiplies the code, and with it the compile time.
const MAX_INSTRUCTIONS: usize = 6000;
/// The most live vectors, summed over the registers that run side by side, for four of them and for
/// two. Spills are read straight from memory, so these are well above the number of registers.
const MAX_PRESSURE: [f32; 2] = [44.0, 128.0];

pub(super) fn choose_lanes(function: &Function, machine: Machine) -> u32 {
    let most = match function.lanes {
        Lanes::Fixed(lanes) => return lanes,
        Lanes::Free => Lanes::MAX,
        Lanes::Workgroup(count) => count.next_power_of_two().min(Lanes::MAX),
    };
    let mut meter = Meter {
        function,
        classes: Classes::new(function),
        defined: SecondaryMap::new(),
        last_use: SecondaryMap::new(),
        weights: Vec::new(),
        loops: vec![0],
    };
    meter.region(&function.body);
    let pressure = meter.mean_pressure();
    // Without a loop, the processor overlaps one wide vector with the next by itself.
    let has_loop = function.insts.values().any(|inst| inst.op == Op::Poll);
    let fits = |&(interleaved, limit): &(u32, f32)| {
        pressure * interleaved as f32 <= limit
            && meter.weights.len() * interleaved as usize <= MAX_INSTRUCTIONS
            && interleaved * machine.register_lanes <= if has_loop { most } else { most.min(32) }
    };
    let choice = [4, 2].into_iter().zip(MAX_PRESSURE).find(fits);
    choice.map_or(1, |(interleaved, _)| interleaved) * machine.register_lanes
}

/// Counts the varying values that are alive at each instruction, leaving out those that only pass
/// through a loop: they spill for next to nothing.
struct Meter<'f> {
    function: &'f Function,
    classes: Classes,
    defined: SecondaryMap<Value, usize>,
    last_use: SecondaryMap<Value, usize>,
    /// For each instruction, a guess at how often it runs.
    weights: Vec<f32>,
    /// Where each open loop starts.
    loops: Vec<usize>,
}

impl Meter<'_> {
    fn define(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.defined[value] = self.weights.len());
    }

    fn read(&mut self, values: &[Value]) {
        for &value in values {
            if self.loops.last().is_some_and(|&start| self.defined[value] >= start)
                && self.function[value].ty != Type::Bool
                && !self.classes.is_uniform(value)
            {
                self.last_use[value] = self.weights.len();
            }
        }
    }

    fn region(&mut self, region: &Region) {
        for node in &region.nodes {
            match node {
                Node::Inst(value) => {
                    self.read(&self.function[*value].args);
                    self.define(&[*value]);
                    self.weights.push(8f32.powi(self.loops.len().min(8) as i32));
                }
                Node::If(_, body) => self.region(body),
                Node::Scope(label, body) => {
                    self.region(body);
                    self.define(&self.function.params[*label]);
                }
            }
        }
        self.read(&region.end.args);
        if let Some(body) = &region.end.body {
            self.loops.push(self.weights.len());
            self.define(&self.function.params[region.end.label]);
            self.region(body);
            self.loops.pop();
        }
    }

    fn mean_pressure(&self) -> f32 {
        let mut before = vec![0.0];
        before.extend(self.weights.iter().scan(0.0, |sum, &weight| {
            *sum += f64::from(weight);
            Some(*sum)
        }));
        let uses = self.last_use.iter().filter(|&(_, &end)| end > 0);
        let alive: f64 = uses.map(|(value, &end)| before[end] - before[self.defined[value]]).sum();
        (alive / before[self.weights.len()]) as f32
    }
}
