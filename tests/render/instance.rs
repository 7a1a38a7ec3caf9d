//! What an instance takes from outside: wgpu's flags, windows and limits.

use std::{env, process::Command};

use pollster::block_on;
use wgpu::rwh;

#[test]
fn wgpu_flags_are_read_from_the_environment() {
    const STRICT: &str = "WGPU_STRICT_WEBGPU_COMPLIANCE";
    let is_strict = env::var_os(STRICT).is_some();
    let adapter = block_on(softlane::instance().request_adapter(&Default::default())).unwrap();
    assert_eq!(adapter.features().contains(wgpu::Features::SUBGROUP_BARRIER), !is_strict);
    if !is_strict {
        // Other tests share this process's environment.
        let again = Command::new(env::current_exe().unwrap())
            .args(["--exact", "instance::wgpu_flags_are_read_from_the_environment"])
            .env(STRICT, "1")
            .output();
        let report = String::from_utf8(again.unwrap().stdout).unwrap();
        assert!(report.contains(" 1 passed"), "{report}");
    }
}

#[test]
fn a_window_of_another_platform_is_incompatible() {
    let instance = softlane::instance();
    let target = wgpu::SurfaceTargetUnsafe::RawHandle {
        raw_display_handle: Some(rwh::WebDisplayHandle::new().into()),
        raw_window_handle: rwh::WebWindowHandle::new(1).into(),
    };
    // SAFETY: these handles point at nothing.
    let surface = unsafe { instance.create_surface_unsafe(target) }.unwrap();
    let options =
        wgpu::RequestAdapterOptions { compatible_surface: Some(&surface), ..Default::default() };
    assert!(block_on(instance.request_adapter(&options)).is_err());
    let adapter = block_on(instance.request_adapter(&Default::default())).unwrap();
    assert!(!adapter.is_surface_supported(&surface));
}

/// wgpu builds compute pipelines of its own for every device, whatever the limits.
#[test]
fn a_device_opens_with_low_limits() {
    let adapter = block_on(softlane::instance().request_adapter(&Default::default())).unwrap();
    let tiny_workgroups =
        wgpu::Limits { max_compute_invocations_per_workgroup: 1, ..Default::default() };
    for limits in [wgpu::Limits::downlevel_webgl2_defaults(), tiny_workgroups] {
        let descriptor =
            wgpu::DeviceDescriptor { required_limits: limits.clone(), ..Default::default() };
        let (device, _) = block_on(adapter.request_device(&descriptor)).unwrap();
        assert_eq!(device.limits(), limits);
    }
}
