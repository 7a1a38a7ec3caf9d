@group(0) @binding(1) var<storage, read> sorted: array<u32>;
@group(0) @binding(2) var<storage, read_write> found: array<u32>;

// A binary search, and then a walk of a length that depends on the data.
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let count = arrayLength(&sorted);
    let key = u32(random(id.x ^ bitcast<u32>(view.time)).x * 16777216.0);
    var low = 0u;
    var high = count;
    while low < high {
        let middle = (low + high) / 2u;
        if sorted[middle] < key { low = middle + 1u; } else { high = middle; }
    }
    var sum = low;
    for (var at = low; at < count && sorted[at] % 8u != 0u; at++) { sum += sorted[at]; }
    found[(id.x * 7919u) % arrayLength(&found)] = sum;
}
