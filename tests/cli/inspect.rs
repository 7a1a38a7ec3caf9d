//! `softlane inspect`

use crate::desk::*;

const ROOT: &str = "void mainImage(out vec4 color, vec2 at) {
    float unused = floor(at.x);
    color = vec4(sqrt(at.y));
}";

#[test]
fn the_ir_is_shown_after_any_pass() {
    let desk = Desk::with("a.frag", ROOT);
    let ir = |after: &str| desk.output(&format!("inspect a.frag --size 8x8 --ir {after}"));
    let floor =
        ROOT.find("floor").map(|at| format!("@{at}..{}", at + "floor(at.x)".len())).unwrap();
    let (first, last, each) = (ir("input"), ir(""), ir("each"));
    assert!(first.contains("function mainImage") && first.contains(&floor), "{first}");
    assert!(last.contains("sqrt") && !last.contains(&floor), "{last}");
    assert!(each.contains("; after input") && each.contains("; after dead-code"), "{each}");
    assert!(each.ends_with(&last[last.rfind("; after").unwrap()..]));
    fail_in_one_line(
        &mut desk.command("inspect a.frag --size 8x8 --ir polish"),
        &["`polish`", "ssa"],
    );
}

#[test]
fn the_times_of_the_passes_add_up() {
    let desk = Desk::with("a.comp", "buffer Out { int n; }; void main() { n = 3; }");
    let table = desk.output("inspect a.comp --workgroups 1");
    let row =
        |line: &str| (line[..14].trim().to_owned(), line[14..24].trim().parse::<f64>().unwrap());
    let rows: Vec<_> = table.lines().skip(2).map(row).collect();
    let [passes @ .., (name, total)] = &rows[..] else { panic!("{table}") };
    assert!(
        name == "total" && *total > 0.0 && passes.iter().any(|(name, _)| name == "ssa"),
        "{table}"
    );
    assert!((passes.iter().map(|(_, time)| time).sum::<f64>() - total).abs() < 0.02, "{table}");
}

#[test]
fn the_assembly_is_shown_at_any_width_beside_its_source() {
    let desk = Desk::with("a.frag", ROOT);
    for (width, instruction) in [(128, " sqrtps xmm"), (256, "vsqrtps ymm"), (512, "vsqrtps zmm")] {
        let mut inspect =
            desk.command(&format!("inspect a.frag --size 8x8 --assembly --width {width}"));
        let [assembly, _] = succeed(inspect.env("SOFTLANE_WIDTH", "interpreter"));
        let line = assembly.lines().find(|line| line.contains(instruction)).expect(&assembly);
        assert!(line.contains(";    3"), "{line}");
        assert!(assembly.contains("3 │ color = vec4(sqrt(at.y));"), "{assembly}");
    }
}
