//! Reads a glTF file's triangles, base colours, and metallic and roughness factors.

use anyhow::{Context, Result, ensure};
use glam::{Mat3, Mat4, Vec3};
use gltf::{buffer, material::AlphaMode, mesh::Mode};
use image::{Rgba, RgbaImage};

use crate::scene::{Material, Mesh, Scene, Vertex};

pub fn gltf(path: &str) -> Result<Scene> {
    let (document, buffers, images) = gltf::import(path)?;
    let scene = document.default_scene().or(document.scenes().next()).context("it has no scene")?;
    let mut meshes = Vec::new();
    let mut nodes: Vec<_> = scene.nodes().map(|node| (node, Mat4::IDENTITY)).collect();
    while let Some((node, parent)) = nodes.pop() {
        let to_world = parent * Mat4::from_cols_array_2d(&node.transform().matrix());
        let primitives = node.mesh().into_iter().flat_map(|mesh| mesh.primitives());
        meshes.extend(primitives.filter_map(|primitive| mesh(&primitive, &buffers, to_world)));
        nodes.extend(node.children().map(|child| (child, to_world)));
    }
    ensure!(!meshes.is_empty(), "it has no triangles");
    Ok(Scene { meshes, images: images.iter().map(rgba).collect() })
}

fn mesh(primitive: &gltf::Primitive, buffers: &[buffer::Data], to_world: Mat4) -> Option<Mesh> {
    let reader = primitive.reader(|buffer| Some(&buffers[buffer.index()]));
    let material = primitive.material();
    let pbr = material.pbr_metallic_roughness();
    let texture = pbr.base_color_texture();

    let mut normals = reader.read_normals().into_iter().flatten();
    let uvs = texture.as_ref().and_then(|texture| reader.read_tex_coords(texture.tex_coord()));
    let mut uvs = uvs.into_iter().flat_map(|uvs| uvs.into_f32());
    let normal_to_world = Mat3::from_mat4(to_world).inverse().transpose();
    let vertex = |position: [f32; 3]| Vertex {
        position: to_world.transform_point3(position.into()),
        normal: (normal_to_world * normals.next().map_or(Vec3::ZERO, Vec3::from))
            .normalize_or_zero(),
        uv: uvs.next().unwrap_or_default().into(),
    };
    let vertices: Vec<_> = reader.read_positions()?.map(vertex).collect();
    let mut indices: Vec<_> = match reader.read_indices() {
        Some(indices) => indices.into_u32().collect(),
        None => (0..vertices.len() as u32).collect(),
    };
    // A mirror turns triangles inside out.
    if to_world.determinant() < 0.0 {
        indices.reverse();
    }

    let is_opaque = material.alpha_mode() == AlphaMode::Opaque;
    (primitive.mode() == Mode::Triangles && !indices.is_empty()).then(|| Mesh {
        vertices,
        indices,
        material: Material {
            color: pbr.base_color_factor().into(),
            metallic: pbr.metallic_factor(),
            roughness: pbr.roughness_factor(),
            alpha_cutoff: if is_opaque { 0.0 } else { material.alpha_cutoff().unwrap_or(0.5) },
            ..Default::default()
        },
        image: texture.map(|texture| texture.texture().source().index()),
        is_thin: material.double_sided() || !is_opaque,
    })
}

/// PNG and JPEG have one to four channels, of one or two bytes.
fn rgba(image: &gltf::image::Data) -> RgbaImage {
    use gltf::image::Format::*;
    let step = if matches!(image.format, R8 | R8G8 | R8G8B8 | R8G8B8A8) { 1 } else { 2 };
    let high_bytes: Vec<u8> = image.pixels.iter().copied().skip(step - 1).step_by(step).collect();
    let channels = high_bytes.len() / (image.width * image.height) as usize;
    RgbaImage::from_fn(image.width, image.height, |x, y| {
        Rgba(match high_bytes[(y * image.width + x) as usize * channels..][..channels] {
            [gray] => [gray, gray, gray, 255],
            [gray, alpha] => [gray, gray, gray, alpha],
            [red, green, blue] => [red, green, blue, 255],
            ref all => [all[0], all[1], all[2], all[3]],
        })
    })
}
