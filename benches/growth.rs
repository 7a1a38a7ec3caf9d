//! Shows that ten times the triangles, draws or pixels cost no more than ten times the time:
//! `cargo bench --bench growth -- --peers none`.

use yardstick::{
    Scene,
    scenes::{passes, solid},
};

fn main() -> std::process::ExitCode {
    let scenes = [
        Scene { name: "triangles", build: |gpu| solid::mesh_of(gpu, [2048, 128]) },
        Scene { name: "triangles_x10", build: |gpu| solid::mesh_of(gpu, [6476, 405]) },
        Scene { name: "draws", build: |gpu| solid::draws_of(gpu, 5000) },
        Scene { name: "draws_x10", build: |gpu| solid::draws_of(gpu, 50_000) },
        Scene { name: "pixels", build: |gpu| passes::target_of(gpu, [2400, 1350]) },
        Scene { name: "pixels_x10", build: |gpu| passes::target_of(gpu, [7590, 4269]) },
    ];
    yardstick::main(&scenes, softlane::instance)
}
