//! A camera that orbits the origin.

use glam::{Mat4, Quat, Vec2, Vec3, vec2};
use winit::event::{MouseButton, MouseScrollDelta, WindowEvent};

const RADIANS_PER_PIXEL: f32 = 0.006;
const PIXELS_PER_LINE: f32 = 40.0;

pub struct Camera {
    yaw: f32,
    pitch: f32,
    distance: f32,
    cursor: Vec2,
    is_dragging: bool,
}

impl Default for Camera {
    fn default() -> Self {
        Self { yaw: 0.5, pitch: 0.4, distance: 2.9, cursor: Vec2::ZERO, is_dragging: false }
    }
}

impl Camera {
    pub fn handle(&mut self, event: &WindowEvent) {
        match *event {
            WindowEvent::MouseInput { button: MouseButton::Left, state, .. } => {
                self.is_dragging = state.is_pressed();
            }
            WindowEvent::CursorMoved { position, .. } => {
                let cursor = vec2(position.x as f32, position.y as f32);
                if self.is_dragging {
                    let turn = (cursor - self.cursor) * RADIANS_PER_PIXEL;
                    self.yaw -= turn.x;
                    self.pitch = (self.pitch + turn.y).clamp(-1.5, 1.5);
                }
                self.cursor = cursor;
            }
            WindowEvent::MouseWheel { delta, .. } => {
                let lines = match delta {
                    MouseScrollDelta::LineDelta(_, lines) => lines,
                    MouseScrollDelta::PixelDelta(pixels) => pixels.y as f32 / PIXELS_PER_LINE,
                };
                self.distance = (self.distance * 0.9f32.powf(lines)).clamp(0.1, 20.0);
            }
            _ => {}
        }
    }

    pub fn eye(&self) -> Vec3 {
        let orbit = Quat::from_rotation_y(self.yaw) * Quat::from_rotation_x(-self.pitch);
        orbit * Vec3::Z * self.distance
    }

    pub fn world_to_clip(&self, aspect: f32) -> Mat4 {
        Mat4::perspective_infinite_rh(0.7, aspect, 0.02)
            * Mat4::look_at_rh(self.eye(), Vec3::ZERO, Vec3::Y)
    }
}
