use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// Whether things still go wrong.
#[derive(Default)]
pub struct Faults {
    are_over: AtomicBool,
}

impl Faults {
    pub fn strike(&self, percent: u8) -> bool {
        !self.are_over() && fastrand::u8(..100) < percent
    }

    pub fn end(&self) {
        self.are_over.store(true, Relaxed);
    }

    pub fn are_over(&self) -> bool {
        self.are_over.load(Relaxed)
    }
}

/// One run of one replica. After a crash it can reach neither the store nor the app.
#[derive(Default)]
pub struct Life {
    has_crashed: AtomicBool,
}

impl Life {
    pub fn crash(&self) {
        self.has_crashed.store(true, Relaxed);
    }

    /// Never returns once the replica has crashed.
    pub async fn goes_on(&self) {
        if self.has_crashed.load(Relaxed) {
            std::future::pending::<()>().await;
        }
    }
}

pub async fn up_to(millis: u64) {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(..=millis))).await;
}
