//! The verifier rejects a breach of each invariant that it lists.

use softlane_jit::ir::{Function, Lanes, Node, verify};

/// A function of `lines`, which are separated by commas and may use `p`.
fn function(lines: &str) -> Function {
    format!("function f {{\np: i64 = arg\n{}\n}}", lines.replace(',', "\n")).parse().unwrap()
}

#[track_caller]
fn assert_invalid(function: &Function, reason: &str) {
    let error = verify(function).expect_err("the function is invalid").to_string();
    assert!(error.contains(reason), "`{error}` should say `{reason}`");
}

#[track_caller]
fn rejects(lines: &str, reason: &str) {
    assert_invalid(&function(lines), reason);
}

#[test]
fn a_value_is_defined_once() {
    let mut twice = function("jump L0");
    twice.body.nodes.push(twice.body.nodes[0].clone());
    assert_invalid(&twice, "defined twice");
}

#[test]
fn a_value_is_used_after_it_is_defined() {
    let mut reversed = function("x: i32 = narrow p, jump L0");
    reversed.body.nodes.reverse();
    assert_invalid(&reversed, "not visible");
}

#[test]
fn a_value_stays_in_its_region() {
    rejects("if true {, x: i32 = lane, jump L0, }, y: i32 = add x x, jump L0", "not visible");
    rejects("scope end {, x: i32 = lane, jump end, }, y: i32 = add x x, jump L0", "not visible");
}

#[test]
fn a_scopes_parameters_are_visible_only_after_it() {
    verify(&function("scope end x: i32 {, jump end 1, }, y: i32 = add x x, jump L0")).unwrap();
    rejects("scope end x: i32 {, jump end x, }, jump L0", "not visible");
}

#[test]
fn a_loops_parameters_are_visible_only_inside_it() {
    verify(&function("loop head x: i32 = 0 {, jump head x, }")).unwrap();
    rejects("loop head x: i32 = x {, jump head x, }", "not visible");
    let after = "scope end {, loop head x: i32 = 0 {, jump end, }, }, y: i32 = add x x, jump L0";
    rejects(after, "not visible");
}

#[test]
fn a_jump_goes_to_an_enclosing_scope() {
    rejects("scope end {, jump end, }, jump end", "can't be jumped to");
}

#[test]
fn a_loop_repeats_only_from_its_very_end() {
    rejects("loop head = {, if true {, jump head, }, jump L0, }", "can't be jumped to");
    rejects("loop outer = {, loop inner = {, jump outer, }, }", "can't be jumped to");
}

#[test]
fn a_jumps_arguments_suit_its_label() {
    rejects("jump L0 1", "wrong arguments");
    rejects("scope end x: i32 {, jump end, }, jump L0", "wrong arguments");
    rejects("scope end x: i32 {, jump end 1.0, }, jump L0", "wrong arguments");
    rejects("loop head x: i32 = true {, jump head 1, }", "wrong arguments");
}

#[test]
fn a_condition_is_a_bool() {
    rejects("if 1 {, jump L0, }, jump L0", "condition");
}

#[test]
fn operations_have_their_types() {
    for inst in [
        "x: i32 = add 1 1.0",
        "x: f32 = add 1.0 1.0",
        "x: i32 = add 1",
        "x: i32 = add 1 1 1",
        "x: i64 = sar p p",
        "x: i32 = lt 1 2",
        "x: bool = flt 1 2",
        "x: f32 = tofloat 1.0",
        "x: i32 = bitcast 1",
        "x: i32 = select 1 2 3",
        "x: i32 = select true 2 3.0",
        "x: words = undef",
        "x: i32 = param",
        "x: bool = quad 0 true",
        "x: i32 = load 0 0 true",
        "x: i32 = load p 0 true size=3",
        "x: f32 = load p 0 true size=2",
        "x: i64 = load p 0 true",
        "x: i32 = load p 0 true count=2",
        "x: words = load p 0 true count=3",
        "x: words = load p 0 true count=2, y: i32 = word 2 x",
        "store p 0 true",
        "store p 0 true count=0",
        "store p 0 true 1 count=2",
        "store p 0 true true",
        "toggle p 0 1 size=1",
        "x: i32 = atomic add p 0 true 1 1",
        "x: i32 = atomic compareexchange p 0 true 1",
        "x: i32 = declare 0, set x 1.0",
    ] {
        rejects(&format!("{inst}, jump L0"), "can't take");
    }
}

#[test]
fn variables_and_arrays_are_not_values() {
    for inst in [
        "x: i32 = declare 0, y: i32 = add x 1",
        "x: i32 = declare 0, y: i32 = declare 0, set x y",
        "x: bool = declare true, if x {, jump L0, }",
        "x: i32 = declare 0, scope end y: i32 {, jump end x, }",
        "y: i32 = get 1",
        "a: i64 = array 4, y: i32 = load a 0 true",
        "y: i32 = read p 0 true",
        "a: i64 = array 4, y: i64 = get a",
        "x: i64 = declare p, write x 0 true 1",
    ] {
        rejects(&format!("{inst}, jump L0"), "confuses");
    }
}

#[test]
fn a_label_belongs_to_one_construct() {
    let mut twice = function("scope end {, jump end, }, jump L0");
    let scope = twice.body.nodes.iter().find(|node| matches!(node, Node::Scope(..))).cloned();
    twice.body.nodes.extend(scope);
    assert_invalid(&twice, "defined twice");
}

#[test]
fn a_workgroup_has_no_operation_on_a_whole_vector() {
    for inst in [
        "x: i32 = load p 0 true stride=4",
        "x: i64 = ballot true",
        "x: bool = lanebit p",
        "x: i32 = first 1",
    ] {
        let vector = function(&format!("{inst}, jump L0"));
        verify(&vector).unwrap();
        assert_invalid(&Function { lanes: Lanes::Workgroup(64), ..vector }, "a workgroup can't");
    }
}
