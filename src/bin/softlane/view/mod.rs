//! `softlane view`

mod screen;

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result, anyhow};
use softlane::Options;
use winit::{
    application::ApplicationHandler,
    dpi::{PhysicalPosition, PhysicalSize},
    event::{ElementState, KeyEvent, MouseButton, WindowEvent},
    event_loop::{ActiveEventLoop, ControlFlow, EventLoop},
    keyboard::{Key, NamedKey},
    window::{Window, WindowId},
};

use self::screen::Screen;
use crate::{
    arguments::{Canvas, Job},
    gpu::Gpu,
    inputs::Inputs,
    output,
    painter::Painter,
    picture::Precision,
    shader::Program,
    terminal,
};

/// Looking at the files' times works with any editor and on any file system.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
const TITLE_INTERVAL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[command(after_help = "Keys: space pauses, R restarts, S saves a screenshot, Q or Escape quits.")]
pub struct Arguments {
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    canvas: Canvas,
}

type Stamps = Vec<Option<(SystemTime, u64)>>;

struct Viewer {
    arguments: Arguments,
    instance: wgpu::Instance,
    gpu: Gpu,
    /// Of the last shader that was good.
    painter: Painter,
    stamps: Stamps,
    screen: Option<Screen>,
    inputs: Inputs,
    is_paused: bool,
    is_dragging: bool,
    last_frame: Instant,
    /// The frames since the title was last set.
    counted: (u32, Instant),
    result: Result<()>,
}

impl Arguments {
    fn load(&self, gpu: &Gpu) -> Result<Painter> {
        let program = Program::picture(&self.job, &self.canvas)?;
        Painter::new(gpu, &program, &self.job, &self.canvas, Precision::Bytes)
    }

    /// Changes when any of the job's files is saved.
    fn stamps(&self) -> Stamps {
        let Job { shader, textures, inputs, .. } = &self.job;
        let stamp =
            |path: &PathBuf| path.metadata().and_then(|it| Ok((it.modified()?, it.len()))).ok();
        let paths = [shader].into_iter().chain(&self.canvas.vertex).chain(textures);
        paths.chain(inputs.iter().map(|input| &input.value)).map(stamp).collect()
    }
}

pub fn run(options: Options, arguments: Arguments) -> Result<()> {
    let instance = options.instance();
    let gpu = Gpu::open(&instance)?;
    let (stamps, painter) = (arguments.stamps(), arguments.load(&gpu)?);
    let events = EventLoop::new().map_err(|error| {
        log::info!("{error}");
        anyhow!("there is no display to open a window on: `softlane render` draws to a file")
    })?;
    let mut viewer = Viewer {
        inputs: Inputs::new(arguments.canvas.size, arguments.job.time),
        arguments,
        instance,
        gpu,
        painter,
        stamps,
        screen: None,
        is_paused: false,
        is_dragging: false,
        last_frame: Instant::now(),
        counted: (0, Instant::now()),
        result: Ok(()),
    };
    events.run_app(&mut viewer)?;
    viewer.result
}

impl ApplicationHandler for Viewer {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if let Err(error) = self.open(events) {
            self.result = Err(error);
            events.exit();
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => return events.exit(),
            WindowEvent::RedrawRequested => {
                if let Err(error) = self.draw() {
                    self.result = Err(error);
                    events.exit();
                }
                return;
            }
            WindowEvent::CursorMoved { position, .. } => self.point(position),
            WindowEvent::MouseInput { button: MouseButton::Left, state, .. } => self.click(state),
            WindowEvent::KeyboardInput {
                event: KeyEvent { logical_key, state: ElementState::Pressed, repeat: false, .. },
                is_synthetic: false,
                ..
            } => self.press(events, logical_key.as_ref()),
            _ => return,
        }
        self.redraw();
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        events.set_control_flow(ControlFlow::wait_duration(WATCH_INTERVAL));
        let stamps = self.arguments.stamps();
        if stamps != self.stamps {
            self.stamps = stamps;
            self.reload();
        }
    }
}

impl Viewer {
    fn open(&mut self, events: &ActiveEventLoop) -> Result<()> {
        let [width, height] = self.arguments.canvas.size;
        let attributes =
            Window::default_attributes().with_inner_size(PhysicalSize { width, height });
        let window = events.create_window(attributes.with_title(self.title("starting")))?;
        self.screen =
            Some(Screen::new(&self.instance, &self.gpu, window, self.painter.y_points_up)?);
        self.last_frame = Instant::now();
        Ok(())
    }

    fn title(&self, state: &str) -> String {
        format!("{} - {state} - Softlane", self.arguments.job.shader.display())
    }

    fn redraw(&self) {
        self.screen.iter().for_each(|screen| screen.window.request_redraw());
    }

    fn reload(&mut self) {
        match self.arguments.load(&self.gpu) {
            Ok(painter) => {
                terminal::note(format_args!("reloaded {}", self.arguments.job.shader.display()));
                self.painter = painter;
                self.redraw();
            }
            Err(error) => terminal::complain(&error),
        }
    }

    fn draw(&mut self) -> Result<()> {
        let Some(screen) = &mut self.screen else { return Ok(()) };
        self.inputs.resolution = screen.size();
        let picture = self.painter.draw(&self.gpu, &self.inputs)?;
        self.gpu.checked(|| screen.show(&self.gpu, &picture))?;
        // Shadertoy's `iMouse.w` is positive for the one frame of the click.
        self.inputs.drag[3] = -self.inputs.drag[3].abs();
        let seconds =
            std::mem::replace(&mut self.last_frame, Instant::now()).elapsed().as_secs_f64();
        if self.is_paused {
            self.set_title("paused");
            return Ok(());
        }
        let Inputs { time, frame, .. } = self.inputs;
        self.inputs =
            Inputs { time: time + seconds, frame: frame + 1, time_delta: seconds, ..self.inputs };
        self.counted.0 += 1;
        if let (frames, since) = self.counted
            && since.elapsed() >= TITLE_INTERVAL
        {
            self.set_title(&format!(
                "{:.1} fps",
                f64::from(frames) / since.elapsed().as_secs_f64()
            ));
            self.counted = (0, Instant::now());
        }
        self.redraw();
        Ok(())
    }

    fn set_title(&self, state: &str) {
        self.screen.iter().for_each(|screen| screen.window.set_title(&self.title(state)));
    }

    fn point(&mut self, PhysicalPosition { x, y }: PhysicalPosition<f64>) {
        let from_bottom = f64::from(self.inputs.resolution[1]) - 1.0 - y;
        self.inputs.pointer = [x, if self.painter.y_points_up { from_bottom } else { y }];
        if self.is_dragging {
            self.inputs.drag[..2].copy_from_slice(&self.inputs.pointer);
        }
    }

    fn click(&mut self, state: ElementState) {
        let ([x, y], drag) = (self.inputs.pointer, &mut self.inputs.drag);
        self.is_dragging = state.is_pressed();
        match state {
            ElementState::Pressed => *drag = [x, y, x, y],
            ElementState::Released => drag[2] = -drag[2].abs(),
        }
    }

    fn press(&mut self, events: &ActiveEventLoop, key: Key<&str>) {
        match key {
            Key::Named(NamedKey::Escape) | Key::Character("q" | "Q") => events.exit(),
            Key::Named(NamedKey::Space) => {
                self.is_paused = !self.is_paused;
                (self.last_frame, self.counted) = (Instant::now(), (0, Instant::now()));
            }
            Key::Character("r" | "R") => {
                (self.inputs.time, self.inputs.frame) = (self.arguments.job.time, 0)
            }
            Key::Character("s" | "S") => match self.screenshot() {
                Ok(path) => terminal::note(format_args!("saved {}", path.display())),
                Err(error) => terminal::complain(&error),
            },
            _ => {}
        }
    }

    /// In the current folder, under the first name that is free.
    fn screenshot(&self) -> Result<PathBuf> {
        let name = Path::new(self.arguments.job.shader.file_name().unwrap_or_default())
            .with_extension("png");
        let mut paths = (0..).map(|number| output::numbered(&name, number));
        let path = paths.find(|path| !path.exists()).context("no name is free")?;
        self.painter.paint(&self.gpu, &self.inputs)?.save(&path)?;
        Ok(path)
    }
}
