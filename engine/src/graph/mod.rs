//! The lazy graph of primitives, and the path from it to running kernels.
//!
//! A [`Node`] is a flat, dense array. Views live on the edges: a tensor is a node seen through a
//! layout. Evaluation copies the pending part of the graph into a hashable [`Graph`], has the
//! backend turn that into a [`Plan`] unless one is cached, and runs the plan.

mod capture;
mod evaluate;
mod node;
mod plan;
mod primitive;

pub(crate) use capture::{Capture, Edge, Graph, Vertex};
pub(crate) use evaluate::{Plans, evaluate};
pub(crate) use node::{Inputs, Node};
pub(crate) use plan::{Kernel, Launch, Output, Plan, Step};
pub(crate) use primitive::{AttentionPart, AttentionShape, Func, MERGE_WAYS, MatmulShape, Op, Reducer, WindowAxis};
