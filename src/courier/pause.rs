use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

const SHORTEST: Duration = Duration::from_millis(200);
const LONGEST: Duration = Duration::from_secs(2);

/// Holds back this replica's deliveries while its app is away. Other replicas carry on.
#[derive(Default)]
pub struct Pause(Mutex<Option<(Instant, Duration)>>);

impl Pause {
    /// When to try the app again, if it is away.
    pub fn until(&self) -> Option<Instant> {
        self.0.lock().map(|(until, _)| until)
    }

    /// True if that starts the pause.
    pub fn extend(&self) -> bool {
        let (mut pause, now) = (self.0.lock(), Instant::now());
        let length = match *pause {
            None => SHORTEST,
            // Attempts that were under way together fail together.
            Some((until, _)) if now < until => return false,
            Some((_, length)) => (length * 2).min(LONGEST),
        };
        pause.replace((now + length, length)).is_none()
    }

    /// True if there was a pause to end.
    pub fn end(&self) -> bool {
        self.0.lock().take().is_some()
    }
}
