//! What a sender's request means: who signed it and which event it is. No I/O and no clock.

pub mod batch;
mod canonical;
mod checksum;
pub mod credentials;
mod form;
mod identity;
mod ignored;
mod json;
mod json_members;
mod json_tokens;
pub mod lenient;
mod multipart;
mod pointer;
pub mod presets;
pub mod schemes;
mod selector;
pub mod signature;
mod step;
mod view;
mod xml;
mod xml_path;

pub use identity::Identity;
pub use pointer::Pointer;
pub use selector::Selector;
pub use signature::{Verified, Verifier};
pub use view::View;
