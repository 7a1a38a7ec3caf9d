//! Draws a scene's frames on a device. A frame is: encode, submit, and read the result back.

use anyhow::{Context, Result, bail};
use wgpu::ErrorFilter;

use crate::{Capture, Frame, Gpu, Output, Scene, Size};

/// The frame whose result is compared. No timed frame has its time.
const CHECKED_TIME: f32 = 1.07;

pub struct Player {
    gpu: Gpu,
    frame: Frame,
    readback: wgpu::Buffer,
}

impl Player {
    /// Builds `scene`, or gives the renderer's reason for refusing it.
    pub fn new(
        scene: &Scene,
        device: wgpu::Device,
        queue: wgpu::Queue,
        size: Size,
    ) -> Result<Self> {
        let gpu = Gpu::new(device, queue, size);
        let invalid = gpu.device.push_error_scope(ErrorFilter::Validation);
        let refused = gpu.device.push_error_scope(ErrorFilter::Internal);
        let frame = (scene.build)(&gpu);
        // A refused pipeline makes whatever uses it invalid, so the refusal is the cause.
        if let Some(error) = pollster::block_on(refused.pop()).or(pollster::block_on(invalid.pop()))
        {
            bail!("{error}");
        }
        let readback = gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: match &frame.output {
                Output::Image(_) => u64::from(gpu.size[0] * gpu.size[1] * 4),
                Output::Floats(buffer) | Output::Words(buffer) => buffer.size(),
            },
            usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        Ok(Self { gpu, frame, readback })
    }

    /// The result that renderers must agree on.
    pub fn checked_frame(&self) -> Result<Capture> {
        self.set_checked_time();
        self.capture()
    }

    pub fn set_checked_time(&self) {
        self.gpu.set_time(CHECKED_TIME);
    }

    /// Draws a frame at the time that was last set. Only the renderer does any arithmetic in it.
    pub fn capture(&self) -> Result<Capture> {
        let bytes = self.redraw(<[u8]>::to_vec)?;
        let [width, height] = self.gpu.size;
        Ok(match self.frame.output {
            Output::Image(_) => Capture::Image(
                image::RgbaImage::from_vec(width, height, bytes).context("short picture")?,
            ),
            Output::Floats(_) => Capture::Floats(bytes),
            Output::Words(_) => Capture::Words(bytes),
        })
    }

    /// Draws the frame at `time`, and calls `read` as soon as its result is mapped.
    pub(crate) fn draw<T>(&self, time: f32, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        self.gpu.set_time(time);
        self.redraw(read)
    }

    fn redraw<T>(&self, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let Self { gpu, frame, readback } = self;
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        (frame.encode)(&mut encoder);
        match &frame.output {
            Output::Image(view) => encoder.copy_texture_to_buffer(
                view.texture().as_image_copy(),
                wgpu::TexelCopyBufferInfo {
                    buffer: readback,
                    layout: wgpu::TexelCopyBufferLayout {
                        bytes_per_row: Some(gpu.size[0] * 4),
                        ..Default::default()
                    },
                },
                view.texture().size(),
            ),
            Output::Floats(buffer) | Output::Words(buffer) => {
                encoder.copy_buffer_to_buffer(buffer, 0, readback, 0, None);
            }
        }
        gpu.queue.submit([encoder.finish()]);
        readback.map_async(wgpu::MapMode::Read, .., |mapped| mapped.expect("readback maps"));
        gpu.device.poll(wgpu::PollType::wait_indefinitely())?;
        let result = read(&readback.get_mapped_range(..)?);
        readback.unmap();
        Ok(result)
    }
}
