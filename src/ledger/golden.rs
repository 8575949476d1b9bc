//! postcard knows a variant or a field only by its position, so each is pinned to its bytes.
//! A line here never changes. A new variant goes at the end, and gets a line.

use std::fmt::Debug;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{Key, Millis};
use crate::rules::operator::{Action, Resolution};
use crate::rules::record::{Finding, Ruling, Version};
use crate::rules::{Doubt, Ending, Note, Obstacle, State};

#[track_caller]
fn pin<T: Serialize + DeserializeOwned + PartialEq + Debug>(variants: &[(T, &[u8])]) {
    for (value, bytes) in variants {
        assert_eq!(postcard::to_stdvec(value).unwrap(), *bytes, "{value:?}");
        assert_eq!(postcard::from_bytes::<T>(bytes).unwrap(), *value);
    }
    // Zeros are a valid value of every field, so this finds any variant that is left out.
    for tag in (0..128).filter(|tag| variants.iter().all(|(_, bytes)| bytes[0] != *tag)) {
        let unpinned = postcard::from_bytes::<T>(&[&[tag][..], &[0; 64]].concat());
        assert!(unpinned.is_err(), "pin {unpinned:?}");
    }
}

#[test]
fn states() {
    let (lease, due) = (Duration::new(65, 7), Millis(300));
    pin(&[
        (State::Forgotten, &[0]),
        (State::InProgress { lease }, &[1, 65, 7]),
        (State::Done, &[2]),
        (State::Failed, &[3]),
        (State::Queued { due }, &[4, 0xac, 2]),
        (State::NeedsReview, &[5]),
        (State::Skipped, &[6]),
    ]);
}

#[test]
fn notes() {
    let operator = Note::Operator {
        action: Action::Forget,
        by: "b".into(),
        reason: "r".into(),
    };
    pin(&[
        (Note::Attempt(Ending::Confirmed), &[0, 5]),
        (Note::AttemptsUsedUp, &[1]),
        (Note::Witnessed, &[2]),
        (operator, b"\x03\x02\x01b\x01r"),
    ]);
}

#[test]
fn endings() {
    let ruled = Ending::Ruled(Box::new(Ruling {
        rule: "n".into(),
        record: Key::verbatim("r"),
        earlier: Key::verbatim("e"),
        finding: forbidden(),
    }));
    pin(&[
        (Ending::Accepted, &[0]),
        (Ending::Refused { status: 500 }, &[1, 0xf4, 3]),
        (Ending::NotSent(Obstacle::OutOfTime), &[2, 1]),
        (Ending::Unknown(Doubt::TimedOut), &[3, 0]),
        (Ending::Redundant, &[4]),
        (Ending::Confirmed, &[5]),
        (ruled, b"\x06\x01n\x01r\x01e\x02\x01f\x01t"),
    ]);
}

#[test]
fn obstacles() {
    let (with, behind) = (Key::verbatim("w"), Some(Key::verbatim("b")));
    pin(&[
        (Obstacle::Unreachable("u".into()), b"\x00\x01u"),
        (Obstacle::OutOfTime, &[1]),
        (Obstacle::StoreFailed, &[2]),
        (Obstacle::RequestUnreadable, &[3]),
        (Obstacle::SharesElements { with }, b"\x04\x01w"),
        (Obstacle::RecordBusy { behind }, b"\x05\x01\x01b"),
    ]);
}

#[test]
fn doubts() {
    pin(&[
        (Doubt::TimedOut, &[0]),
        (Doubt::ConnectionBroke, &[1]),
        (Doubt::GatewayGaveUp { status: 504 }, &[2, 0xf8, 3]),
        (Doubt::LeaseExpired, &[3]),
        (Doubt::NotHttp, &[4]),
    ]);
}

fn forbidden() -> Finding {
    Finding::Forbidden {
        from: "f".into(),
        to: "t".into(),
    }
}

#[test]
fn findings() {
    let stale = Finding::Stale {
        version: Version::read(b"1").unwrap(),
        newest: Version::read(b"2").unwrap(),
        is_held: true,
    };
    let echo = Finding::Echo {
        is_same_content: true,
        arrived: Millis(9),
        delivered: Millis(8),
    };
    pin(&[
        (stale, &[0, 1, b'1', 1, b'2', 1]),
        (echo, &[1, 1, 9, 8]),
        (forbidden(), b"\x02\x01f\x01t"),
    ]);
}

#[test]
fn actions() {
    pin(&[
        (Action::Replay, &[0]),
        (Action::Resolve(Resolution::Skipped), &[1, 1]),
        (Action::Forget, &[2]),
    ]);
    pin(&[
        (Resolution::Done, &[0]),
        (Resolution::Skipped, &[1]),
        (Resolution::Failed, &[2]),
    ]);
}
