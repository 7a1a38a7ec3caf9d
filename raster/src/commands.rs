//! Recorded work, with everything that it uses kept alive.

use std::sync::Arc;

use crate::{BindGroup, Copy, Memory, Query, compute::Dispatch, query::Action, render::RenderPass};

#[derive(Default)]
pub struct Commands {
    pub(crate) list: Vec<Command>,
    /// For each shader that runs, the addresses and sizes of what it is bound to.
    pub(crate) tables: Vec<u64>,
    /// What `tables` points into.
    pub(crate) groups: Vec<Arc<BindGroup>>,
    pub(crate) buffers: Vec<Arc<Memory>>,
}

pub(crate) enum Command {
    Copy(Copy),
    Dispatch(Dispatch),
    Render(Box<RenderPass>),
    Query(Query, Action),
}
