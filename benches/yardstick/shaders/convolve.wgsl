@group(0) @binding(1) var source: texture_2d<f32>;
@group(0) @binding(2) var result: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let last = vec2i(textureDimensions(source)) - 1;
    var sum = vec4f(0.0);
    for (var y = -2; y <= 2; y++) {
        for (var x = -2; x <= 2; x++) {
            sum += textureLoad(source, clamp(vec2i(id.xy) + vec2i(x, y), vec2i(0), last), 0) * f32(5 - abs(x) - abs(y));
        }
    }
    textureStore(result, id.xy, sum * view.time / 80.0);
}
