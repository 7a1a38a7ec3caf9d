//! What is shown: meshes in world space, their materials and their images.

use std::f32::consts::{PI, TAU};

use bytemuck::{Pod, Zeroable};
use glam::{Quat, Vec2, Vec3, Vec4, vec2, vec3};
use image::{Rgba, RgbaImage};

#[derive(Default)]
pub struct Scene {
    pub meshes: Vec<Mesh>,
    pub images: Vec<RgbaImage>,
}

pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
    pub material: Material,
    /// The index of the image that multiplies the material's colour.
    pub image: Option<usize>,
    /// Seen from both sides, and with holes where alpha is low, as a leaf is.
    pub is_thin: bool,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: Vec2,
}

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Material {
    pub color: Vec4,
    pub metallic: f32,
    pub roughness: f32,
    pub alpha_cutoff: f32,
    pub padding: f32,
}

impl Scene {
    /// A striped ring among balls.
    pub fn built_in() -> Self {
        let mut scene = Self::default();
        let ring = Mesh::surface([128, 48], |at| {
            let around = Quat::from_rotation_z(at.x * TAU);
            let normal = around * Quat::from_rotation_y(at.y * TAU) * Vec3::Z;
            let position = around * Vec3::X + 0.36 * normal + 1.36 * Vec3::Y;
            Vertex { position, normal, uv: vec2(12.0 * at.x + 2.0 * at.y, 0.0) }
        });
        let stripes = scene.add_checks([[235, 90, 40], [250, 240, 220]]);
        scene.meshes.push(Mesh { image: Some(stripes), ..ring });

        for index in 0..9 {
            let turn = index as f32 / 9.0;
            let center = Quat::from_rotation_y(turn * TAU) * vec3(2.1, 0.42, 0.0);
            let ball = Mesh::surface([48, 24], |at| {
                let tilt = Quat::from_rotation_x(at.y * PI);
                let normal = Quat::from_rotation_y(at.x * TAU) * tilt * Vec3::Y;
                Vertex { position: center + 0.42 * normal, normal, uv: at }
            });
            let hue = vec3(0.0, 0.33, 0.67).map(|phase| 0.5 + 0.45 * ((turn + phase) * TAU).cos());
            let (metallic, roughness) = ((index % 2) as f32, 0.25 + 0.5 * turn);
            let material =
                Material { color: hue.extend(1.0), metallic, roughness, ..ball.material };
            scene.meshes.push(Mesh { material, ..ball });
        }
        scene
    }

    /// Fits the scene into the unit sphere, and puts a floor under it.
    pub fn on_a_floor(mut self) -> Self {
        let positions = || self.meshes.iter().flat_map(|mesh| &mesh.vertices).map(|v| v.position);
        let low = positions().fold(Vec3::INFINITY, Vec3::min);
        let center = low.midpoint(positions().fold(Vec3::NEG_INFINITY, Vec3::max));
        let radius = positions().map(|position| position.distance(center)).fold(1e-9, f32::max);
        for vertex in self.meshes.iter_mut().flat_map(|mesh| &mut mesh.vertices) {
            vertex.position = (vertex.position - center) / radius;
        }

        let height = (low.y - center.y) / radius - 1e-3;
        let floor = Mesh::surface([1, 1], |at| {
            let position = vec3(at.x * 6.0 - 3.0, height, at.y * 6.0 - 3.0);
            Vertex { position, normal: Vec3::Y, uv: at * 12.0 }
        });
        let material = Material { roughness: 0.9, ..floor.material };
        let image = Some(self.add_checks([[150, 155, 165], [190, 195, 200]]));
        self.meshes.push(Mesh { material, image, ..floor });
        self
    }

    fn add_checks(&mut self, colors: [[u8; 3]; 2]) -> usize {
        self.images.push(RgbaImage::from_fn(256, 256, |x, y| {
            let [red, green, blue] = colors[usize::from((x < 128) ^ ((64..192).contains(&y)))];
            Rgba([red, green, blue, 255])
        }));
        self.images.len() - 1
    }
}

impl Mesh {
    /// Cuts the unit square into cells, and has `vertex` place their corners.
    fn surface([columns, rows]: [u32; 2], vertex: impl Fn(Vec2) -> Vertex) -> Self {
        let cells = vec2(columns as f32, rows as f32);
        let corners = (0..=rows).flat_map(|y| (0..=columns).map(move |x| vec2(x as f32, y as f32)));
        let triangles = |cell: u32| {
            let top = cell + cell / columns;
            let bottom = top + columns + 1;
            [top, bottom, top + 1, top + 1, bottom, bottom + 1]
        };

        Self {
            vertices: corners.map(|corner| vertex(corner / cells)).collect(),
            indices: (0..columns * rows).flat_map(triangles).collect(),
            material: Material { color: Vec4::ONE, roughness: 0.35, ..Default::default() },
            image: None,
            is_thin: false,
        }
    }
}
