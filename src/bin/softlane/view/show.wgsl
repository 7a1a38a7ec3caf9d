// Copies a picture to the window.

override y_points_up: bool;
@group(0) @binding(0) var picture: texture_2d<f32>;

@fragment fn show_picture(@builtin(position) position: vec4f) -> @location(0) vec4f {
    let at = vec2u(position.xy);
    let row = select(at.y, textureDimensions(picture).y - 1u - at.y, y_points_up);
    return textureLoad(picture, vec2u(at.x, row), 0);
}
