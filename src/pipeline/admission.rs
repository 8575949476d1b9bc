//! Why a copy may go to the app: it has a claim, or it goes without one.

use crate::delivery::{Claim, ClaimError};
use crate::model::Millis;

/// What *claim* hands to *forward*, and *settle* then has to end.
#[must_use]
pub enum Admission {
    Claimed(Claim),
    /// It has no key, so no other copy can be recognised.
    Unkeyed,
    /// The store failed, and the source has `on_store_error: forward`.
    StoreDown(Box<ClaimError>),
    /// `observe` forwards first, so that a slow store cannot hold the app up.
    Observed {
        started: Millis,
    },
}

impl Admission {
    pub fn claim_mut(&mut self) -> Option<&mut Claim> {
        match self {
            Self::Claimed(claim) => Some(claim),
            _ => None,
        }
    }
}
