//! `cargo bench`: Softlane and its peers on the yardstick's scenes.

fn main() -> std::process::ExitCode {
    env_logger::init();
    yardstick::main(yardstick::scenes::ALL, softlane::instance)
}
