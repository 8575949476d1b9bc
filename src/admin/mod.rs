//! What operators can see and do.

pub mod wire;
