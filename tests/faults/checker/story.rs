//! The senders' and the app's logs, sorted by event.

use std::collections::BTreeMap;

use crate::event::Event;
use crate::logs::{Arrival, Delivery, Logs, Millis};

pub struct Story<'a> {
    pub event: Event,
    pub deliveries: Vec<&'a Delivery>,
    /// In the order in which they came.
    pub arrivals: Vec<&'a Arrival>,
}

impl<'a> Story<'a> {
    pub fn is_acknowledged(&self) -> bool {
        self.deliveries.iter().any(|it| it.is_acknowledged)
    }

    pub fn accepted(&self) -> impl Iterator<Item = &'a Arrival> {
        self.arrivals.iter().copied().filter(|it| it.is_accepted())
    }

    pub fn first_delivery(&self) -> Option<&'a Delivery> {
        self.deliveries.iter().copied().min_by_key(|it| it.sent)
    }

    pub fn first_sent(&self) -> Millis {
        self.first_delivery().map_or(0, |it| it.sent)
    }
}

pub struct Stories<'a>(BTreeMap<Event, Story<'a>>);

impl<'a> Stories<'a> {
    pub fn of(logs: &'a Logs) -> Self {
        let mut stories = Self(BTreeMap::new());
        for delivery in &logs.deliveries {
            for event in delivery.request.events() {
                stories.entry(event).deliveries.push(delivery);
            }
        }
        for arrival in &logs.arrivals {
            for event in &arrival.events {
                stories.entry(*event).arrivals.push(arrival);
            }
        }
        stories
    }

    pub fn all(&self) -> impl Iterator<Item = &Story<'a>> {
        self.0.values()
    }

    pub fn get(&self, event: Event) -> Option<&Story<'a>> {
        self.0.get(&event)
    }

    fn entry(&mut self, event: Event) -> &mut Story<'a> {
        self.0.entry(event).or_insert_with(|| Story {
            event,
            deliveries: Vec::new(),
            arrivals: Vec::new(),
        })
    }
}
