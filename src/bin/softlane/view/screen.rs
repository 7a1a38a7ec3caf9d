//! Puts pictures in a window.

use std::sync::Arc;

use anyhow::{Context, Result};
use wgpu::CurrentSurfaceTexture::{Suboptimal, Success};
use winit::window::Window;

use crate::{gpu::Gpu, painter};

/// Not sRGB, so that the window shows the bytes that `render` writes.
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Bgra8Unorm;

pub struct Screen {
    pub window: Arc<Window>,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    pipeline: wgpu::RenderPipeline,
}

impl Screen {
    pub fn new(
        instance: &wgpu::Instance,
        gpu: &Gpu,
        window: Window,
        y_points_up: bool,
    ) -> Result<Self> {
        let window = Arc::new(window);
        let surface = instance.create_surface(window.clone())?;
        let config =
            surface.get_default_config(&gpu.adapter, 0, 0).context("cannot draw in this window")?;
        let config = wgpu::SurfaceConfiguration {
            format: FORMAT,
            present_mode: wgpu::PresentMode::Fifo,
            ..config
        };
        let pipeline = gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module: &painter::cover(&gpu.device),
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            fragment: Some(wgpu::FragmentState {
                module: &gpu.device.create_shader_module(wgpu::include_wgsl!("show.wgsl")),
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[("y_points_up", y_points_up.into())],
                    ..Default::default()
                },
                targets: &[Some(FORMAT.into())],
            }),
            multiview_mask: None,
            cache: None,
        });
        Ok(Self { window, surface, config, pipeline })
    }

    pub fn size(&self) -> [u32; 2] {
        let size = self.window.inner_size();
        [size.width.max(1), size.height.max(1)]
    }

    pub fn show(&mut self, gpu: &Gpu, picture: &wgpu::Texture) {
        if (self.config.width, self.config.height) != (picture.width(), picture.height()) {
            (self.config.width, self.config.height) = (picture.width(), picture.height());
            self.surface.configure(&gpu.device, &self.config);
        }
        let (Success(frame) | Suboptimal(frame)) = self.surface.get_current_texture() else {
            return self.surface.configure(&gpu.device, &self.config);
        };
        let resource =
            wgpu::BindingResource::TextureView(&picture.create_view(&Default::default()));
        let group = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource }],
        });
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &frame.texture.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..3, 0..1);
        drop(pass);
        gpu.queue.submit([encoder.finish()]);
        gpu.queue.present(frame);
    }
}
