//! What a shader is told about the frame, by the names that Shadertoy, glslViewer and WGSL give it.

/// Of a shader that isn't told otherwise.
const FRAME_RATE: f64 = 60.0;

#[derive(Clone, Copy)]
pub struct Inputs {
    pub resolution: [u32; 2],
    pub time: f64,
    pub frame: u32,
    /// The seconds since the frame before.
    pub time_delta: f64,
    /// Where the pointer is, in the shader's own pixel coordinates.
    pub pointer: [f64; 2],
    /// Shadertoy's `iMouse`: where the last drag is, and where it began, negated once it has ended.
    pub drag: [f64; 4],
}

impl Inputs {
    pub fn new(resolution: [u32; 2], time: f64) -> Self {
        let time_delta = FRAME_RATE.recip();
        Self { resolution, time, frame: 0, time_delta, pointer: [0.0; 2], drag: [0.0; 4] }
    }

    /// The scalars of the uniform of that name. It may take only the first few.
    pub fn value(&self, name: &str, images: &[[u32; 2]]) -> Option<Vec<f64>> {
        let size = |[width, height]: [u32; 2]| [width.into(), height.into(), 1.0];
        let image = |index: usize| images.get(index).copied().map_or([0.0; 3], size);
        Some(match name {
            "resolution" | "u_resolution" | "iResolution" => size(self.resolution).into(),
            "time" | "u_time" | "iTime" | "iGlobalTime" => vec![self.time],
            "frame" | "u_frame" | "iFrame" => vec![self.frame.into()],
            "time_delta" | "u_delta" | "iTimeDelta" => vec![self.time_delta],
            "mouse" | "u_mouse" => self.pointer.into(),
            "iMouse" => self.drag.into(),
            "iFrameRate" => vec![self.time_delta.recip()],
            "iSampleRate" => vec![44100.0],
            // Always the first of January, so that runs repeat.
            "u_date" | "iDate" => vec![2000.0, 0.0, 1.0, self.time],
            "iChannelTime" => vec![self.time; 4],
            "iChannelResolution" => (0..4).flat_map(image).collect(),
            _ => {
                image(name.strip_prefix("u_tex")?.strip_suffix("Resolution")?.parse().ok()?).into()
            }
        })
    }
}
