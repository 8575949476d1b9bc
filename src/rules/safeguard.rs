//! Switches with which the simulation checks itself.

/// A rule that closes a way to lose or repeat an event. Each always holds, except that the
/// simulation lifts one at a time to show that it would notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Safeguard {
    RepeatsWaitForTheOutcome,
    NoAcknowledgementWithoutTheRequest,
    AcknowledgedEventsAreNeverDropped,
    OnlyTheOwnerSettles,
    UnknownOutcomesAreHeld,
    LateOwnersDoNotSend,
    WritesAreConditional,
    PendingEventsKeepTheirTurn,
    PendingValuesCountOnceDone,
    OperatorsWaitForAttempts,
    SpooledEventsStayUntilAcknowledged,
    ElementsOfUnfinishedBatchesAreBusy,
    UnreadableRequestsAreKept,
    EventsWaitInLine,
    ParkedEventsAreRevisited,
}

#[cfg(not(test))]
impl Safeguard {
    pub const fn holds(self) -> bool {
        true
    }
}

#[cfg(test)]
thread_local!(static LIFTED: std::cell::Cell<Option<Safeguard>> = const { std::cell::Cell::new(None) });

#[cfg(test)]
impl Safeguard {
    pub fn holds(self) -> bool {
        LIFTED.get() != Some(self)
    }

    pub fn lift_on_this_thread(lifted: Option<Self>) {
        LIFTED.set(lifted);
    }
}
