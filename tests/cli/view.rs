//! `softlane view`

use std::{
    fs::File,
    process::{Child, Command},
};

use crate::{desk::*, support::Xvfb};

#[test]
fn without_a_display_it_suggests_render() {
    let desk = Desk::with("a.wgsl", GREEN);
    let mut view = desk.command("view a.wgsl");
    view.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET");
    fail_in_one_line(&mut view, &["no display", "softlane render"]);
}

/// Ends the program if the test fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The top half shows `top`, and the bottom half is blue.
fn halves(top: &str) -> String {
    format!(
        "void mainImage(out vec4 color, vec2 at) {{
        color.rgb = at.y > iResolution.y / 2. ? vec3({top}) / 255. : vec3(0, 0, 1);
    }}"
    )
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn the_window_follows_the_mouse_the_keys_its_size_and_the_file() {
    let (server, desk) = (Xvfb::start(), Desk::with("a.frag", &halves("iMouse.xy, iResolution.x")));
    let mut view = desk.command("view a.frag --size 100x60");
    view.env("DISPLAY", &server.display).env_remove("WAYLAND_DISPLAY");
    let mut view = Running(view.stderr(File::create(desk.path("log")).unwrap()).spawn().unwrap());
    let log = || String::from_utf8(desk.read("log")).unwrap();
    let xdotool = |arguments: &str| {
        let mut command = Command::new("xdotool");
        let [printed, _] =
            succeed(command.env("DISPLAY", &server.display).args(arguments.split(' ')));
        printed
    };
    let on_window = |action: &str| xdotool(&format!("search --name Softlane {action}"));
    // With no window manager, the window is in the screen's corner.
    let shows = |what, top| wait_until(what, || server.pixel(5, 5) == top);

    shows("the first frame is up", [0, 0, 100]);
    assert_eq!(server.pixel(5, 55), [0, 0, 255]);
    wait_until("the title has the frame rate", || on_window("getwindowname").contains(" fps"));
    xdotool("mousemove 10 10 mousedown 1 mousemove 30 19 mouseup 1 mousemove 50 50");
    shows("the drag is seen", [30, 40, 100]);
    on_window("windowsize 200 120");
    shows("the size is seen", [30, 40, 200]);

    on_window("windowfocus --sync");
    xdotool("key space");
    wait_until("it is paused", || on_window("getwindowname").contains("paused"));
    desk.write("a.frag", halves("iFrame > 0, iTime > 0., 77"));
    shows("the file is reloaded", [1, 1, 77]);
    xdotool("key r");
    shows("the time stands at zero", [0, 0, 77]);

    desk.write("a.frag", halves("mistake"));
    wait_until("the error is printed", || log().contains("`mistake` is not declared"));
    xdotool("key s");
    wait_until("the screenshot is saved", || log().contains("saved a-0000.png"));
    let pixel = |_, y| if y < 60 { [0, 0, 77, 255] } else { [0, 0, 255, 255] };
    expect(&desk.picture("a-0000.png"), (200, 120), pixel);
    xdotool("key space");
    shows("the last good shader runs on", [1, 1, 77]);

    xdotool("key q");
    wait_until("it quits", || view.0.try_wait().unwrap().is_some());
    assert!(view.0.wait().unwrap().success(), "{}", log());
}
