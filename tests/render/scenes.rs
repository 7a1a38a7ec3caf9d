//! The yardstick's scenes: the same bytes everywhere, and agreement with lavapipe.

use softlane::Options;
use yardstick::{Capture, Player, Scene, Size, agreement};

use crate::support::Gpu;

fn capture(gpu: &Gpu, name: &str, size: Size) -> Capture {
    let scene = yardstick::scenes::ALL.iter().find(|scene| scene.name == name).unwrap();
    Player::new(scene, gpu.device.clone(), gpu.queue.clone(), size)
        .and_then(|player| player.checked_frame())
        .unwrap_or_else(|error| panic!("{name} on {}: {error}", gpu.name))
}

fn check_identical(name: &str, size: Size, targets: Vec<Gpu>) {
    let expected = capture(&Gpu::widest(), name, size);
    let threaded = [1, 2, 7].map(|count| Gpu::with(Options::default().threads(count)));
    for gpu in targets.iter().chain(&threaded) {
        assert!(capture(gpu, name, size) == expected, "{name} differs on {}", gpu.name);
    }
}

fn check_agreement(name: &str) {
    for size in [Size::Small, Size::Large] {
        let [expected, actual] =
            [Gpu::lavapipe(), Gpu::widest()].map(|gpu| capture(&gpu, name, size));
        agreement::check(&expected, &actual).unwrap_or_else(|error| panic!("{size:?}: {error}"));
    }
}

macro_rules! scenes {
    ($($name:ident),*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn small_is_identical_everywhere() {
                check_identical(stringify!($name), Size::Small, Gpu::every_target());
            }

            #[test]
            fn large_is_identical_everywhere() {
                check_identical(stringify!($name), Size::Large, Gpu::compiled_targets());
            }

            #[test]
            #[ignore = "needs lavapipe"]
            fn agrees_with_lavapipe() {
                check_agreement(stringify!($name));
            }
        }
    )*};
}

scenes!(
    blend, raymarch, dense_mesh, many_draws, ui, bloom, terrain, pbr_msaa, matmul, nbody, histogram
);

#[test]
fn a_refused_scene_gives_its_reason() {
    let build = |gpu: &yardstick::Gpu| {
        let state = yardstick::gpu::Pipeline { vertex: "fullscreen", ..Default::default() };
        yardstick::scenes::flat::unbuffered(gpu, "fn no_fragment_stage() {}", state, 3)
    };
    let Gpu { device, queue, .. } = Gpu::widest();
    let refusal = Player::new(&Scene { name: "refused", build }, device, queue, Size::Small).err();
    assert!(refusal.unwrap().to_string().contains("entry point 'fragment'"));
}
