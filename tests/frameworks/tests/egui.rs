//! egui's demos, through egui_kittest.

use egui_demo_lib::{ColorTest, DemoWindows, View, WidgetGallery};
use egui_kittest::{
    Harness, HarnessBuilder,
    kittest::Queryable,
    wgpu::{WgpuTestRenderer, create_render_state},
};
use egui_wgpu::{RendererOptions, WgpuSetup, WgpuSetupExisting};

use crate::{Tolerance, check_agreement, support::Gpu};

/// Several layers are blended, and each rounds.
const TOLERANCE: Tolerance = Tolerance { steps: 2, strays: 0 };

/// The demos use emoji that egui's default fonts lack.
fn builder() -> HarnessBuilder {
    Harness::builder().allow_missing_glyphs()
}

fn setup(gpu: &Gpu) -> WgpuSetup {
    WgpuSetup::Existing(WgpuSetupExisting {
        instance: gpu.instance.clone(),
        adapter: gpu.adapter.clone(),
        device: gpu.device.clone(),
        queue: gpu.queue.clone(),
    })
}

fn demo_windows(builder: HarnessBuilder) -> image::RgbaImage {
    let mut demos = DemoWindows::default();
    let mut harness = builder.with_size([1280.0, 800.0]).build_ui(|ui| demos.ui(ui));
    harness.run_steps(4);
    harness.render().unwrap()
}

#[test]
#[ignore = "needs lavapipe"]
fn the_demo_windows() {
    check_agreement("egui-demo", TOLERANCE, |gpu| demo_windows(builder().wgpu_setup(setup(gpu))));
}

/// egui_kittest filters textures in its shader. An application leaves that to the sampler.
#[test]
#[ignore = "needs lavapipe"]
fn the_demo_windows_as_an_application_draws_them() {
    check_agreement("egui-application", TOLERANCE, |gpu| {
        let state = create_render_state(setup(gpu), RendererOptions::default());
        demo_windows(builder().renderer(WgpuTestRenderer::from_render_state(state)))
    });
}

#[test]
#[ignore = "needs lavapipe"]
fn the_widget_gallery_after_a_click() {
    check_agreement("egui-gallery", TOLERANCE, |gpu| {
        let mut gallery = WidgetGallery::default();
        let mut harness = builder()
            .with_size([420.0, 620.0])
            .with_pixels_per_point(2.0)
            .with_theme(egui::Theme::Light)
            .wgpu_setup(setup(gpu))
            .build_ui(|ui| gallery.ui(ui));
        harness.get_all_by_label("Click me!").next().unwrap().click();
        harness.run_steps(4);
        harness.render().unwrap()
    });
}

/// At a fractional scale, pixels would fall between its checkerboards' texels, and could take either.
#[test]
#[ignore = "needs lavapipe"]
fn the_rendering_test() {
    check_agreement("egui-rendering", TOLERANCE, |gpu| {
        let mut test = ColorTest::default();
        let mut harness =
            builder().with_pixels_per_point(2.0).wgpu_setup(setup(gpu)).build_ui(|ui| test.ui(ui));
        harness.get_by_label("Color test").click_accesskit();
        harness.run();
        harness.fit_contents();
        harness.render().unwrap()
    });
}
