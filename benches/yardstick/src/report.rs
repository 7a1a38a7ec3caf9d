//! Runs every renderer on every scene and prints the tables.

use std::process::Command;

use serde::Serialize;

use crate::{
    Capture, Options, Scene, agreement, chart,
    measure::{Timing, median},
    peers::{self, Renderer, SUBJECT},
};

/// One renderer's medians on one scene.
#[derive(Serialize)]
struct Figures {
    large_ms: f64,
    small_ms: f64,
    cold_ms: f64,
    peak_mib: f64,
}

/// A renderer that crashed, or whose result is wrong, gets the reason in place of figures.
#[derive(Serialize)]
struct Cell {
    scene: &'static str,
    renderer: &'static str,
    figures: Result<Figures, String>,
}

type Pick = fn(&Figures) -> f64;

const TABLES: [(&str, Pick); 4] = [
    ("Large frame, ms", |figures| figures.large_ms),
    ("Small frame, ms", |figures| figures.small_ms),
    ("Cold start to first small frame, ms", |figures| figures.cold_ms),
    ("Peak memory, large, MiB", |figures| figures.peak_mib),
];

/// One turn of one renderer.
struct Turn {
    large: Timing,
    small: Timing,
}

pub fn run(scenes: &[&Scene], options: &Options) -> anyhow::Result<()> {
    let mut renderers = peers::installed()?;
    renderers.retain(|peer| {
        options.peers.is_empty() || options.peers.iter().any(|name| name == peer.name)
    });
    match renderers.first() {
        Some(reference) => eprintln!("Results are checked against {}.", reference.name),
        None => eprintln!("There is no peer (see install-peers.sh): results go unchecked."),
    }
    renderers.push(Renderer { name: SUBJECT, env: Vec::new() });
    let mut rows = Vec::new();
    for (index, scene) in scenes.iter().enumerate() {
        eprintln!("[{}/{}] {}", index + 1, scenes.len(), scene.name);
        rows.push(measure_scene(scene, &renderers, options));
    }
    std::fs::write(options.out.join("results.json"), serde_json::to_vec_pretty(&rows)?)?;

    let panels = [("Lead on a large frame", TABLES[0].1), ("Lead on a cold start", TABLES[2].1)]
        .map(|(title, pick)| (title, rows.iter().map(|row| lead(row, pick)).collect()));
    let names: Vec<_> = scenes.iter().map(|scene| scene.name).collect();
    std::fs::write(options.out.join("leads.svg"), chart::svg(&names, &panels))?;
    for (title, pick) in TABLES {
        print_table(title, pick, &rows);
    }
    println!();
    let mut subject_failed = false;
    for cell in rows.iter().flatten() {
        if let Err(reason) = &cell.figures {
            println!("{} on {}: {reason}", cell.scene, cell.renderer);
            subject_failed |= cell.renderer == SUBJECT;
        }
    }
    anyhow::ensure!(!subject_failed, "{SUBJECT} failed on a scene");
    Ok(())
}

fn measure_scene(scene: &Scene, renderers: &[Renderer], options: &Options) -> Vec<Cell> {
    let mut turns: Vec<Vec<anyhow::Result<Turn>>> = renderers.iter().map(|_| Vec::new()).collect();
    for _ in 0..options.rounds.max(1) {
        for (renderer, turns) in renderers.iter().zip(&mut turns) {
            turns.push(take_turn(scene, renderer, options));
        }
    }
    let results = |turn: &Turn| [&turn.large, &turn.small].map(|timing| timing.result.clone());
    let reference = turns[0][0].as_ref().ok().map(results);
    let figures = |turns: Vec<anyhow::Result<Turn>>| {
        let turns = turns.into_iter().collect::<anyhow::Result<Vec<_>>>()?;
        let Some(reference) = &reference else {
            anyhow::bail!("unchecked, because {} failed", renderers[0].name);
        };
        for (expected, actual) in reference.iter().zip(results(&turns[0])) {
            agreement::check(&Capture::load(expected)?, &Capture::load(&actual)?)?;
        }
        let middle = |pick: fn(&Turn) -> f64| median(turns.iter().map(pick).collect());
        anyhow::Ok(Figures {
            large_ms: middle(|turn| turn.large.frame_ms),
            small_ms: middle(|turn| turn.small.frame_ms),
            cold_ms: middle(|turn| turn.small.cold_ms),
            peak_mib: middle(|turn| turn.large.peak_mib),
        })
    };
    let cell = |(renderer, turns): (&Renderer, _)| Cell {
        scene: scene.name,
        renderer: renderer.name,
        figures: figures(turns).map_err(|error| error.to_string()),
    };
    renderers.iter().zip(turns).map(cell).collect()
}

fn take_turn(scene: &Scene, renderer: &Renderer, options: &Options) -> anyhow::Result<Turn> {
    let measure = |flags: &[&str]| {
        let child = Command::new(std::env::current_exe()?)
            .args([scene.name, "--only", renderer.name])
            .args(flags)
            .arg("--out")
            .arg(&options.out)
            .envs(renderer.env.iter().cloned())
            .output()?;
        let errors = String::from_utf8_lossy(&child.stderr);
        let one_line = errors.split_whitespace().collect::<Vec<_>>().join(" ");
        anyhow::ensure!(child.status.success(), "{one_line} ({})", child.status);
        anyhow::Ok(serde_json::from_slice(&child.stdout)?)
    };
    Ok(Turn { large: measure(&[])?, small: measure(&["--small", "--seconds=0.1"])? })
}

/// The best peer's figure over the subject's: above 1, the subject leads.
fn lead(row: &[Cell], pick: Pick) -> Option<f64> {
    let figure = |cell: &Cell| cell.figures.as_ref().ok().map(pick);
    let (subject, peers) = row.split_last()?;
    let best = peers.iter().filter_map(figure).reduce(f64::min)?;
    Some(figure(subject).map_or(0.0, |own| best / own))
}

fn print_table(title: &str, pick: Pick, rows: &[Vec<Cell>]) {
    let figure = |cell: &Cell| cell.figures.as_ref().ok().map(pick);
    let names: String = rows[0].iter().map(|cell| format!("{:>14}", cell.renderer)).collect();
    println!("\n{title}\n{:15}{names}", "");
    let mut leads = Vec::new();
    for row in rows {
        print!("{:15}", row[0].scene);
        for cell in row {
            print!("{:>14}", figure(cell).map_or("failed".into(), |value| format!("{value:.2}")));
        }
        if let Some(lead) = lead(row, pick) {
            print!("{lead:9.2}x");
            leads.push(lead);
        }
        println!();
    }
    if !leads.is_empty() {
        let mean = (leads.iter().map(|lead| lead.ln()).sum::<f64>() / leads.len() as f64).exp();
        let worst = leads.iter().copied().fold(f64::INFINITY, f64::min);
        println!("lead over the best peer: geometric mean {mean:.2}x, worst {worst:.2}x");
    }
}
