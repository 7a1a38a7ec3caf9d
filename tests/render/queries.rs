//! Timestamps, and what occlusion queries do beyond counting the draws of one pass.

use std::time::{Duration, Instant};

use wgpu::QueryType;

use crate::{
    canvas::{Canvas, State, WHOLE_TARGET, attach, stored},
    checks::everywhere,
    resources::whole,
    support::Gpu,
};

#[test]
fn an_occlusion_query_spans_draws_and_starts_afresh_each_time() {
    let results = everywhere("occlusion", |gpu| {
        let queries = gpu.queries(QueryType::Occlusion, 3);
        let canvas = Canvas {
            occlusion: Some(queries.clone()),
            ..Canvas::with_formats(gpu, [9, 9], &[]).with_depth()
        };
        let pipeline = canvas.pipeline(State { fragment: None, ..Default::default() });
        // Each query has a draw for each depth.
        let passes: [[&[f32]; 3]; 2] =
            [[&[0.5], &[0.6, 0.4, 0.7], &[0.4]], [&[], &[1.0, 2.0], &[0.9]]];
        passes.map(|depths| {
            canvas.pass(|pass| {
                for (index, depths) in (0..).zip(depths) {
                    pass.begin_occlusion_query(index);
                    for &depth in depths {
                        canvas.draw(
                            pass,
                            &pipeline,
                            &WHOLE_TARGET.map(|[[x, y, _, w], color]| [[x, y, depth, w], color]),
                        );
                    }
                    pass.end_occlusion_query();
                }
                canvas.draw(
                    pass,
                    &pipeline,
                    &WHOLE_TARGET.map(|[[x, y, _, w], color]| [[x, y, 0.0, w], color]),
                );
            });
            gpu.results(&queries, 3)
        })
    });
    assert_eq!(results, [[1, 1, 0], [0, 0, 1]]);
}

#[test]
fn timestamps_count_nanoseconds_in_the_order_of_the_commands() {
    const PAUSE: Duration = Duration::from_millis(20);
    let (gpu, start) = (Gpu::widest(), Instant::now());
    let (query_set, mut encoder) = (&gpu.queries(QueryType::Timestamp, 8), gpu.encoder());
    encoder.write_timestamp(query_set, 0);
    gpu.queue.submit([encoder.finish()]);
    gpu.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    std::thread::sleep(PAUSE);

    let mut encoder = gpu.encoder();
    let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
        query_set,
        beginning_of_pass_write_index: Some(1),
        end_of_pass_write_index: Some(3),
    });
    encoder
        .begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes })
        .write_timestamp(query_set, 2);
    let canvas = Canvas::new(&gpu, [512, 512]);
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[attach(&whole(&canvas.colors[0]), stored(wgpu::LoadOp::Load))],
        timestamp_writes: Some(wgpu::RenderPassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(4),
            end_of_pass_write_index: Some(6),
        }),
        ..Default::default()
    });
    canvas.draw(&mut pass, &canvas.pipeline(State::default()), &WHOLE_TARGET);
    pass.write_timestamp(query_set, 5);
    drop(pass);
    encoder.write_timestamp(query_set, 7);
    gpu.queue.submit([encoder.finish()]);

    let times = gpu.results(query_set, 8);
    let between = |from: usize, to: usize| Duration::from_nanos(times[to] - times[from]);
    assert_eq!(gpu.queue.get_timestamp_period(), 1.0);
    assert!(times.is_sorted(), "{times:?}");
    assert!(between(0, 1) >= PAUSE && between(0, 7) <= start.elapsed(), "{times:?}");
    assert!(between(4, 5) >= Duration::from_micros(5), "the draw took no time: {times:?}");
}
