//! Raw YAML into the validated settings of the modules below.

mod identity;
mod node;
mod preset;
mod secret;
mod store;
mod signature;
