//! Which fault touched a replica at a given time.

use crate::logs::Fault::{self, *};
use crate::logs::{Arrival, Millis, Window};

/// Two replicas' readings of the store's clock may differ by this much.
pub const CLOCK_ERROR: Millis = 100;
/// A healthy replica records a result within this time.
const TIME_TO_RECORD: Millis = 1000;
/// A replica works again this long after an outage: a store call's timeout, a retry's pause, and a
/// second to connect on a busy machine.
pub const RECOVERY: Millis = 2000 + 500 + 1000;

/// A stretch of work on one replica, or on an unknown one.
#[derive(Clone, Copy)]
pub struct Span {
    pub replica: Option<usize>,
    pub from: Millis,
    pub to: Millis,
}

impl Span {
    pub fn of(arrival: &Arrival) -> Self {
        Self {
            replica: Some(arrival.replica),
            from: arrival.at,
            to: arrival.until,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Timeline<'a>(pub &'a [Window]);

impl<'a> Timeline<'a> {
    /// A fault of one of these kinds that was in force during the span. The latest to begin wins.
    pub fn during(self, faults: &[Fault], span: Span) -> Option<&'a Window> {
        self.latest(span, 0, |fault| faults.contains(&fault))
    }

    /// A fault that kept the replica from its store during the span.
    pub fn outage(self, span: Span) -> Option<&'a Window> {
        self.latest(span, RECOVERY, is_an_outage)
    }

    /// A fault that destroyed the result of this work before the replica could record it.
    pub fn result_lost(self, span: Span) -> Option<&'a Window> {
        let unrecorded = self.until_recorded(span);
        let crash = self.during(&[Kill, PowerCut], unrecorded);
        crash.or_else(|| self.during(&[TwoPrimaries], unrecorded))
    }

    /// Whether a replica ran the first release at that time or later.
    pub fn has_first_release(self, time: Millis) -> bool {
        self.0
            .iter()
            .any(|it| it.fault == Upgrade && time <= it.ended)
    }

    /// The span, and then the time for which its result may be only in the replica's memory.
    pub fn until_recorded(self, span: Span) -> Span {
        let to = self.put_off(span.to + TIME_TO_RECORD, span, 0, is_an_outage);
        Span { to, ..span }
    }

    /// When work that begins at `from` is done at the latest, whichever replica has it. It `takes`
    /// that long, and may begin again after each fault.
    pub fn despite_faults(self, from: Millis, takes: Millis) -> Millis {
        let span = Span {
            replica: None,
            from,
            to: from,
        };
        self.put_off(from + takes, span, takes, |fault| {
            is_an_outage(fault) || is_a_stop(fault)
        })
    }

    /// Moves a deadline to `then` after every such fault that begins before it.
    fn put_off(
        self,
        mut to: Millis,
        span: Span,
        then: Millis,
        counts: fn(Fault) -> bool,
    ) -> Millis {
        loop {
            let windows = self.touching(Span { to, ..span }, RECOVERY, counts);
            match windows.map(|it| it.ended + RECOVERY + then).max() {
                Some(later) if later > to => to = later,
                _ => return to,
            }
        }
    }

    fn latest(
        self,
        span: Span,
        after: Millis,
        counts: impl Fn(Fault) -> bool,
    ) -> Option<&'a Window> {
        self.touching(span, after, counts).max_by_key(|it| it.began)
    }

    /// The windows that overlap the span, if each is taken to last `after` longer.
    fn touching(
        self,
        span: Span,
        after: Millis,
        counts: impl Fn(Fault) -> bool,
    ) -> impl Iterator<Item = &'a Window> {
        self.0.iter().filter(move |it| {
            let is_target =
                is_of_the_store(it.fault) || span.replica.is_none_or(|r| r == it.replica);
            counts(it.fault) && is_target && it.began <= span.to && span.from <= it.ended + after
        })
    }
}

fn is_of_the_store(fault: Fault) -> bool {
    matches!(
        fault,
        FullStore | CutStore | DelayStore | LoseStoreReplies | CrashStore | TwoPrimaries
    )
}

/// A paused replica's calls to the store time out.
fn is_an_outage(fault: Fault) -> bool {
    is_of_the_store(fault) || fault == Pause
}

fn is_a_stop(fault: Fault) -> bool {
    matches!(
        fault,
        Kill | PowerCut | Restart | ToggleCompact | Upgrade | RollBack
    )
}
