//! The ways in which a store call fails.

/// A failed store call, sorted by whether it may have run. Each message says what is wrong and what
/// to do, and holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum StoreError {
    /// The call did not run and never will.
    #[error("{0}")]
    Unavailable(String),
    /// The call may have run, or may run later.
    #[error("{0}")]
    Unconfirmed(String),
    /// The write was refused for want of memory or disk.
    #[error("{0}")]
    Full(String),
    /// What is stored is not in a format that this release knows.
    #[error("{0}")]
    Unreadable(String),
    /// What is stored is encrypted with a key that this replica lacks.
    #[error("{0}")]
    KeyMissing(String),
    /// This store can never work as configured, for example because the server is too old.
    #[error("{0}")]
    Unsuitable(String),
}

impl StoreError {
    /// The error for a write that was seen once and was gone when its durability was checked.
    pub fn lost_write() -> Self {
        Self::Unconfirmed(
            "the store lost a write before it was confirmed, as it may in a failover".into(),
        )
    }

    /// Whether the store answered, but this replica cannot make sense of what it holds.
    pub fn is_undecodable(&self) -> bool {
        matches!(self, Self::Unreadable(_) | Self::KeyMissing(_))
    }

    pub fn may_have_run(&self) -> bool {
        matches!(self, Self::Unconfirmed(_))
    }
}
