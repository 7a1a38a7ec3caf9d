//! What `compare` found, for people and as JSON.

use serde_json::{Value, json};
use softlane::compare::{Comparison, Difference, Number};

use super::results::Outcome;

pub struct Report<'a> {
    /// An adapter or a file.
    pub expected: String,
    pub actual: String,
    pub findings: Vec<Finding<'a>>,
}

pub struct Finding<'a> {
    pub outcome: &'a Outcome<'a>,
    pub comparison: Comparison,
}

impl Report<'_> {
    pub fn agrees(&self) -> bool {
        self.findings.iter().all(|finding| finding.comparison.agrees)
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines =
            vec![format!("expected: {}", self.expected), format!("actual:   {}", self.actual)];
        for Finding { outcome, comparison } in &self.findings {
            let Comparison { differing, failing, shape, worst, .. } = comparison;
            let unit = if matches!(outcome, Outcome::Picture(_)) { "pixels" } else { "values" };
            let (name, count) = (outcome.name(), shape.pixels());
            lines.push(format!(
                "{name}: {differing} of {count} {unit} differ, {failing} beyond the tolerance"
            ));
            lines.extend(worst.map(|worst @ Difference { expected, actual, .. }| {
                let ulps = worst.ulps().map(|ulps| format!(" ({ulps} ULPs)")).unwrap_or_default();
                let (error, place) = (rounded_error(&worst), outcome.place(&worst));
                format!(
                    "  worst error: {error}{ulps} at {place}: expected {expected}, got {actual}"
                )
            }));
        }
        lines.push(if self.agrees() { "The results agree." } else { "The results differ." }.into());
        lines
    }

    pub fn json(&self) -> String {
        let result = |Finding { outcome, comparison }: &Finding| {
            let worst = comparison.worst.map(|worst| {
                json!({
                    "place": outcome.place(&worst),
                    "x": worst.x,
                    "y": worst.y,
                    "channel": worst.channel,
                    "expected": number(worst.expected),
                    "actual": number(worst.actual),
                    "error": number(rounded_error(&worst)),
                    "ulps": worst.ulps(),
                })
            });
            json!({
                "name": outcome.name(),
                "agrees": comparison.agrees,
                "count": comparison.shape.pixels(),
                "differing": comparison.differing,
                "failing": comparison.failing,
                "worst": worst,
            })
        };
        let results: Vec<_> = self.findings.iter().map(result).collect();
        let Self { expected, actual, .. } = self;
        format!(
            "{:#}",
            json!({ "agrees": self.agrees(), "expected": expected, "actual": actual, "results": results })
        )
    }
}

/// With no more digits than the values have.
fn rounded_error(difference: &Difference) -> Number {
    match difference.expected {
        Number::Float(_) | Number::Half(_) => Number::Float(difference.error() as f32),
        Number::Int(_) | Number::Uint(_) => Number::Uint(difference.error() as u32),
    }
}

/// JSON has no NaN or infinity, so those stay text.
fn number(number: Number) -> Value {
    let text = number.to_string();
    text.parse().unwrap_or(Value::String(text))
}
