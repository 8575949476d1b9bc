//! Raw YAML into the validated settings of the modules below.

mod node;
mod secret;
