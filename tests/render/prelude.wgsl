struct Vertex { @location(0) position: vec4f, @location(1) color: vec4f }

struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) perspective: vec4f,
    @location(1) @interpolate(linear) linear: vec4f,
    @location(2) @interpolate(flat) first: vec4f,
}

fn varyings(position: vec4f, color: vec4f) -> Varyings {
    return Varyings(position, color, color, color);
}

// The colour that carries a float's four bytes through an 8-bit target.
fn encode(value: f32) -> vec4f {
    return unpack4x8unorm(bitcast<u32>(value));
}
