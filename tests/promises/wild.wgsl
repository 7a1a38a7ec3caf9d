// The words in capitals are filled in for each kind of texture.

struct Record { key: u32, values: array<vec2f, 1> }

@group(0) @binding(1) var<storage> numbers: array<u32>;
@group(0) @binding(2) var image: texture_KIND<f32>;
@group(0) @binding(3) var filtering: sampler;
@group(0) @binding(4) var canvas: texture_storage_2d_array<STORED, write>;
@group(0) @binding(5) var<storage, read_write> vectors: array<vec3u>;
@group(0) @binding(6) var<storage, read_write> records: array<Record>;
@group(0) @binding(7) var<storage, read_write> counters: array<atomic<u32>>;

var<workgroup> common_words: array<u32, 50>;

fn four(at: u32) -> vec4u {
    let places = (at * vec4u(1, 3, 5, 7) + vec4u(0, 1, 2, 3)) % arrayLength(&numbers);
    return vec4u(numbers[places.x], numbers[places.y], numbers[places.z], numbers[places.w]);
}

fn tame(value: vec4f) -> vec4f {
    return select(vec4f(0.25), fract(value), abs(value) < vec4f(1000));
}

fn probe(f: vec4f, n: vec4i) -> vec4f {
    var own: array<f32, 70>;
    own[n.x] = f.x;
    let gradient = f.wzyx;
    return tame(textureSampleLevel(image, filtering, PLACE, f.w))
        + tame(textureSampleGrad(image, filtering, PLACE, gradient.AXES, f.AXES))
        + tame(LOAD) + tame(vec4f(own[n.y], f[n.z], f32(numbers[n.w] % 7) / 7, 0));
}

struct Wild {
    @builtin(position) clip: vec4f,
    @location(0) smoothed: vec4f,
    @location(1) @interpolate(flat) key: u32,
}

@vertex fn vertex(
    @location(0) clip: vec4f,
    @location(1) extra: vec4f,
    @builtin(vertex_index) index: u32,
    @builtin(instance_index) instance: u32,
) -> Wild {
    return Wild(clip, extra * clip, numbers[index] + numbers[instance]);
}

@fragment fn fragment(in: Wild) -> @location(0) vec4f {
    let at = in.key + u32(in.clip.x);
    let f = select(in.smoothed, bitcast<vec4f>(four(at)), in.key % 2 == 0);
    let n = bitcast<vec4i>(four(at + 9));
    return fract(probe(f, n) + tame(textureSampleBias(image, filtering, PLACE, f.w)));
}

@compute @workgroup_size(37, 2) fn compute(
    @builtin(local_invocation_index) lane: u32,
    @builtin(workgroup_id) group: vec3u,
) {
    let n = four(lane + 74 * group.x);
    let f = bitcast<vec4f>(four(lane + 5));
    let color = probe(f, bitcast<vec4i>(n));
    textureStore(canvas, n.xy, n.z, color);
    textureStore(canvas, vec2(lane, group.x), 0, color);

    // Scattered, uniform, and consecutive from any start: each is compiled in its own way.
    let start = four(group.x).x;
    vectors[n.x] = vectors[n.y] + vectors[start];
    vectors[start + lane].y = vectors[lane - start].z;
    vectors[lane] = n.xyz;
    vectors[start][n.z] = lane;
    records[n.z].values[n.w] = color.xy;
    records[start + lane] = records[lane * start];
    atomicStore(&counters[start + lane], atomicLoad(&counters[lane]) + numbers[start + 2 * lane]);
    atomicAdd(&counters[n.w], 1u);
    atomicMax(&counters[start], lane);

    // Barriers that only some invocations reach, and not equally often.
    for (var round = 0u; round < n.x % 4; round++) {
        common_words[n.y + round] = common_words[start + lane] + 1;
        if n.z % 2 == round { workgroupBarrier(); continue; }
        if n.w % 5 == round { return; }
        storageBarrier();
    }
    atomicXor(&counters[lane], common_words[n.z]);
}
