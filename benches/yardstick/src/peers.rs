//! The renderers that are compared, and the environment that selects each.

use std::{env, ffi::OsString, path::PathBuf};

use anyhow::Context;

pub const SUBJECT: &str = "softlane";

pub struct Renderer {
    pub name: &'static str,
    pub env: Vec<(&'static str, OsString)>,
}

/// Those of install-peers.sh's peers that are here. The others must agree with the first.
pub fn installed() -> anyhow::Result<Vec<Renderer>> {
    let root = match env::var_os("PEERS_DIR") {
        Some(dir) => PathBuf::from(dir),
        None => env::home_dir().context("no home folder")?.join(".cache/softlane-peers"),
    };
    let lavapipe = root.join("mesa/share/vulkan/icd.d/lvp_icd.x86_64.json");
    let mut peers = vec![
        peer("lavapipe", lavapipe.clone(), "256"),
        peer("lavapipe-deb", "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json".into(), "256"),
        peer("swiftshader", root.join("swiftshader/vk_swiftshader_icd.json"), "128"),
    ];
    // A subject held to a narrower width stands for a CPU without AVX-512.
    let narrowed = env::var("SOFTLANE_WIDTH").is_ok_and(|bits| bits != "512");
    if std::arch::is_x86_feature_detected!("avx512f") && !narrowed {
        peers.push(peer("lavapipe-512", lavapipe, "512"));
    }
    Ok(peers.into_iter().flatten().collect())
}

fn peer(name: &'static str, manifest: PathBuf, bits: &str) -> Option<Renderer> {
    let present = manifest.exists();
    let env = vec![
        ("VK_DRIVER_FILES", manifest.into()),
        ("LP_NATIVE_VECTOR_WIDTH", bits.into()),
        // A fresh CI container has no shader cache.
        ("MESA_SHADER_CACHE_DISABLE", "true".into()),
    ];
    present.then_some(Renderer { name, env })
}

pub fn vulkan_instance() -> wgpu::Instance {
    wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends: wgpu::Backends::VULKAN,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    })
}
