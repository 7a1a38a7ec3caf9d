
struct Ids {
    @builtin(local_invocation_index) lane: u32,
    @builtin(local_invocation_id) local_id: vec3<u32>,
    @builtin(global_invocation_id) global_id: vec3<u32>,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
}

struct Record { m0: i32, m1: vec2<u32>, m2: vec3<u32> }

struct Output {
    tallies: array<array<atomic<u32>, 4>, 7>,
    records: array<Record, INVOCATIONS>,
    rows: array<array<u32, 3>, INVOCATIONS>,
    checksums: array<u32, INVOCATIONS>,
    // Only the last invocation of a workgroup uses its word.
    group_words: array<u32, INVOCATIONS / WORKGROUP_SIZE>,
    // Written only between two barriers, so the whole workgroup may read it anywhere else.
    mail: array<u32, INVOCATIONS>,
    words: array<u32>,
}

@group(0) @binding(0) var<storage, read_write> output: Output;
@group(0) @binding(1) var<storage> input: array<u32>;
@group(0) @binding(2) var<uniform> constants: array<vec4<u32>, 16>;

var<workgroup> tallies: array<array<atomic<u32>, 4>, 7>;
var<workgroup> scratch: array<vec2<i32>, WORKGROUP_SIZE>;
// Shared in the same way as `mail`.
var<workgroup> tile: array<u32, WORKGROUP_SIZE>;

var<private> id: u32;
var<private> lane: u32;
var<private> group: u32;
var<private> local_id: vec3<u32>;
var<private> global_id: vec3<u32>;
var<private> checksum: u32;

fn start(ids: Ids) {
    lane = ids.lane;
    group = ids.group.x + ids.groups.x * (ids.group.y + ids.groups.y * ids.group.z);
    id = group * WORKGROUP_SIZE + lane;
    local_id = ids.local_id;
    global_id = ids.global_id;
}

// The rotation brings high bits down, where two flipped signs cannot cancel.
fn absorb(word: u32) {
    checksum = ((checksum << 5u) | (checksum >> 27u)) * 0x9e3779b1u + word;
}

fn absorb_tallies() {
    workgroupBarrier();
    for (var i = lane; i < 28u; i += WORKGROUP_SIZE) {
        absorb(atomicLoad(&tallies[i / 4u][i % 4u]));
    }
    workgroupBarrier();
}

fn bits(x: f32) -> u32 {
    let word = bitcast<u32>(x);
    return select(word, 0x7fc00000u, (word & 0x7fffffffu) > 0x7f800000u);
}

