//! Times one scene on one renderer.

use std::{
    cell::Cell,
    path::PathBuf,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use crate::{Options, Player, Scene, Size};

/// A renderer that has been timed for this many seconds needn't draw as many frames.
const PATIENCE: f64 = 3.0;

thread_local!(static UNTIMED: Cell<Duration> = Cell::default());

/// Runs `work`, which makes a scene's data without the renderer, outside the cold start's clock.
pub fn untimed<T>(work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    UNTIMED.set(UNTIMED.get() + start.elapsed());
    result
}

#[derive(Serialize, Deserialize)]
pub struct Timing {
    pub adapter: String,
    /// From creating the instance to holding the first frame, less what was [`untimed`].
    pub cold_ms: f64,
    /// Median of the frames after the first two.
    pub frame_ms: f64,
    pub peak_mib: f64,
    /// The result of one more frame, drawn after the timed ones.
    pub result: PathBuf,
}

pub fn measure(
    scene: &Scene,
    instance: fn() -> wgpu::Instance,
    renderer: &str,
    options: &Options,
) -> anyhow::Result<Timing> {
    let start = Instant::now();
    let adapter = pollster::block_on(instance().request_adapter(&Default::default()))?;
    // The default hint makes Vulkan drivers reserve large blocks, which would count against them.
    let descriptor = wgpu::DeviceDescriptor {
        required_features: adapter.features() & wgpu::Features::TEXTURE_COMPRESSION_BC,
        memory_hints: wgpu::MemoryHints::MemoryUsage,
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;

    let (size, size_name) =
        if options.small { (Size::Small, "small") } else { (Size::Large, "large") };
    let player = Player::new(scene, device, queue, size)?;
    let cold = player.draw(1.0, |_| start.elapsed())? - UNTIMED.get();

    let mut times = Vec::new();
    let timed = Instant::now();
    let is_enough = |frames: usize| {
        let seconds = timed.elapsed().as_secs_f64();
        seconds >= options.seconds && frames >= if seconds > PATIENCE { 2 } else { 4 }
    };
    while !is_enough(times.len()) {
        // Each frame differs from the last, by too little to change its cost.
        let time = 1.0 + (times.len() % 64 + 1) as f32 / 1024.0;
        let frame_start = Instant::now();
        times.push(player.draw(time, |_| frame_start.elapsed())?.as_secs_f64() * 1e3);
    }
    let peak_mib = peak_mib()?;

    let stem = options.out.join(format!("{}-{size_name}-{renderer}", scene.name));
    let result = player.checked_frame()?.save(&stem)?;
    Ok(Timing {
        adapter: adapter.get_info().name,
        cold_ms: cold.as_secs_f64() * 1e3,
        frame_ms: median(times.split_off(1)),
        peak_mib,
        result,
    })
}

fn peak_mib() -> anyhow::Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kib: f64 = line.unwrap_or_default().trim_end_matches("kB").trim().parse()?;
    Ok(kib / 1024.0)
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
