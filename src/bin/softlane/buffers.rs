//! Buffers as files: numbers in text, or raw bytes.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};

use crate::{
    field::{Field, Slot},
    output,
    shader::{extension, read_text},
};

pub fn is_text(path: &Path) -> bool {
    matches!(extension(path).as_str(), "txt" | "csv" | "tsv")
}

/// A line is split at one kind of separator, so that a decimal comma among semicolons or an empty
/// cell is an error rather than other numbers. A comment needs its space: `#N/A` is a cell.
pub fn numbers(line: &str) -> Vec<&str> {
    let line = line.split("# ").next().unwrap_or_default();
    let cells: Vec<_> = match [';', '\t', ','].into_iter().find(|&it| line.trim().contains(it)) {
        Some(separator) => line.split(separator).map(|it| it.trim().trim_matches('"')).collect(),
        None => line.split_whitespace().map(|it| it.trim_matches('"')).collect(),
    };
    if cells.iter().all(|cell| cell.is_empty()) { Vec::new() } else { cells }
}

/// `lay_out` gives the size of a buffer of so many numbers, and their slots.
pub fn read_numbers(
    path: &Path,
    lay_out: impl FnOnce(usize) -> Result<(usize, Vec<Slot>)>,
) -> Result<Vec<u8>> {
    let text = read_text(path)?;
    let lines = text.split(['\n', '\r']).zip(1..);
    let cells: Vec<_> = lines
        .flat_map(|(line, at)| numbers(line).into_iter().map(move |cell| (cell, at)))
        .collect();
    let place = |line: usize| format!("{}:{line}", path.display());
    let layout = lay_out(cells.len()).with_context(|| path.display().to_string());
    // A heading is a likelier cause of a wrong count than a missing number is.
    if layout.is_err() {
        let any = Slot::new(0, naga::Scalar::F32);
        cells.iter().try_for_each(|&(cell, at)| any.parse(&mut [0; 4], cell).context(place(at)))?;
    }
    let (size, slots) = layout?;
    let mut bytes = vec![0; size];
    for (slot, &(cell, line)) in slots.iter().zip(&cells) {
        slot.parse(&mut bytes, cell).with_context(|| place(line))?;
    }
    Ok(bytes)
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn load(path: &Path, field: &Field) -> Result<Vec<u8>> {
    let (start, stride) = field.open_array().unwrap_or((field.buffer_bytes(), 0));
    if is_text(path) {
        let slots_in = |bytes| field.clone().in_buffer_of(bytes).slots();
        let fixed = slots_in(start).len();
        let each = slots_in(start + stride).len() - fixed;
        return read_numbers(path, |count| {
            let size = start + stride * elements(field, count, fixed, each, "numbers")?;
            Ok((size, slots_in(size)))
        });
    }
    let bytes = read_bytes(path)?;
    elements(field, bytes.len(), start, stride, "bytes")
        .with_context(|| path.display().to_string())?;
    Ok(bytes)
}

/// How many elements `count` units make, after a part of a fixed size.
fn elements(field: &Field, count: usize, fixed: usize, each: usize, unit: &str) -> Result<usize> {
    let name = &field.name;
    if each == 0 {
        ensure!(count == fixed, "`{name}` takes {fixed} {unit}, and there are {count}");
        return Ok(0);
    }
    let first = if fixed == 0 { String::new() } else { format!("{fixed} {unit} and then ") };
    ensure!(
        count > fixed && (count - fixed).is_multiple_of(each),
        "`{name}` takes {first}{each} {unit} for each of one or more elements, and there are {count}"
    );
    Ok((count - fixed) / each)
}

/// Text has a line for each element.
pub fn save(path: &Path, field: &Field, bytes: &[u8]) -> Result<()> {
    if !is_text(path) {
        return output::replace(path, bytes);
    }
    let separator = if extension(path) == "tsv" { "\t" } else { "," };
    let line = |row: Field| {
        let numbers: Vec<_> = row.slots().iter().map(|slot| slot.read(bytes).to_string()).collect();
        numbers.join(separator) + "\n"
    };
    output::replace(path, field.rows().map(line).collect::<String>().as_bytes())
}
