//! Checks and makes signatures. A sender's scheme is data; nothing here knows a sender by name.

mod credential;
mod reason;
mod scheme;
mod template;
mod verifier;

pub use credential::{Algorithm, Credential, SecretEncoding};
pub use reason::{CannotSign, Reason};
pub use scheme::{Encoding, Scheme, Timestamp, TimestampPlace};
pub use template::Template;
pub use verifier::{Verified, Verifier};
