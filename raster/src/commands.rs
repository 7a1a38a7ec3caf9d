//! Recorded work, with everything that it uses kept alive.

use std::sync::Arc;

use crate::{
    BindGroup, Copy, Memory, Query, compute::Dispatch, library::Errand, query::Action,
    render::RenderPass,
};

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

impl Commands {
    /// What compiles the routines that the commands are likely to need and haven't got.
    pub(crate) fn errands(&self) -> impl Iterator<Item = Errand<'_>> {
        self.list.iter().flat_map(|command| match command {
            Command::Dispatch(dispatch) => Vec::from_iter(dispatch.errand()),
            Command::Render(pass) => pass.errands(),
            Command::Copy(_) | Command::Query(..) => Vec::new(),
        })
    }
}
