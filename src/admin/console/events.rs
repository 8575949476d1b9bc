//! The page that lists events.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use askama::Template;
use jiff::Timestamp;
use strum::VariantArray;

use super::actions::SelectedEvent;
use super::fields::{Fields, SelectOption, encode, event_link, link};
use super::format::{FormatTime, HasTone, ToSentence, pluralize};
use super::page::Page;
use super::request::User;
use crate::admin::error::Error;
use crate::admin::http_io::HttpError;
use crate::admin::locate::candidate_keys;
use crate::admin::wire::{self, EventsQuery, State};
use crate::admin::{Admin, list};
use crate::model::{Key, parse_time};

const ROWS: usize = 50;
/// How long a search runs before the page shows what it has, with a link to continue.
const MAX_SEARCH_TIME: Duration = Duration::from_secs(3);

#[derive(Template)]
#[template(path = "events.html")]
struct EventsPage<'a> {
    user: &'a User,
    fields: &'a Fields,
    sources: Vec<SelectOption>,
    states: Vec<SelectOption>,
    found: Found,
    problem: Option<String>,
}

/// What a search gave for one page.
#[derive(Default)]
struct Found {
    events: Vec<wire::Summary>,
    caveats: BTreeSet<String>,
    next: Option<String>,
    /// Whether an event is known to follow. If not, `next` is where the search stopped.
    has_more: bool,
}

impl EventsPage<'_> {
    const FILTERS: [&'static str; 5] = ["source", "state", "since", "until", "find"];

    fn is_filtered(&self) -> bool {
        Self::FILTERS.iter().any(|name| self.fields.has(name))
    }

    fn link(&self, cursor: &str, selected: &str) -> String {
        let filters = Self::FILTERS.map(|name| (name, self.fields.text(name)));
        let position = [("cursor", cursor), ("selected", selected)];
        link("/events", filters.into_iter().chain(position))
    }

    /// The query of this page, to which a confirmation returns.
    fn back(&self) -> String {
        let names = Self::FILTERS.into_iter().chain(["cursor"]);
        encode(names.map(|name| (name, self.fields.text(name))))
    }
}

pub async fn show(admin: &Admin, user: &User, fields: &Fields) -> Result<Page, HttpError> {
    let states = State::VARIANTS.iter().filter(|it| **it != State::Forgotten);
    let mut list = EventsPage {
        user,
        fields,
        sources: fields.options("source", admin.source_names()),
        states: fields.options("state", states),
        found: Found::default(),
        problem: None,
    };
    match search(admin, fields).await {
        Ok(found) => {
            list.found = found;
            Page::render("Events", &list)
        }
        // The form stays, so that a filter can be put right.
        Err(error) => {
            let HttpError(status, problem) = error.into();
            list.problem = Some(problem);
            Ok(Page::render("Events", &list)?.with_status(status))
        }
    }
}

/// Fills the table from as many API pages as it takes, since a search gives many short ones. It
/// then looks for one more event, so that it offers no empty page.
async fn search(admin: &Admin, fields: &Fields) -> Result<Found, Error> {
    let typed = |name| Some(fields.text(name).trim()).filter(|text| !text.is_empty());
    let mut query = EventsQuery {
        source: typed("source").map(Into::into),
        state: fields.choice("state")?,
        since: typed("since").map(time).transpose()?,
        until: typed("until").map(time).transpose()?,
        find: typed("find").map(Into::into),
        cursor: typed("cursor").map(Into::into),
        limit: None,
    };
    let began = Instant::now();
    let id = typed("find");
    let exact = id.map(candidate_keys).unwrap_or_default();
    let is_exact = |event: &wire::Summary| {
        let key = Key::verbatim(event.element.as_ref().unwrap_or(&event.key));
        exact.contains(&key) || id.is_some_and(|id| key.has_part(id))
    };
    let mut found = Found::default();
    loop {
        let room = ROWS.saturating_sub(found.events.len());
        query.limit = Some(room.max(1));
        let page = list::events(admin, &query).await?;
        found.caveats.extend(page.caveats);
        if room == 0 && !page.events.is_empty() {
            found.has_more = true;
            return Ok(found);
        }
        found.events.extend(page.events);
        found.next = page.next;
        // Whoever typed a whole key or id does not wait for the keys that contain it.
        let is_answered = found.events.len() < ROWS && found.events.iter().any(is_exact);
        if found.next.is_none() || is_answered || began.elapsed() >= MAX_SEARCH_TIME {
            return Ok(found);
        }
        query.cursor.clone_from(&found.next);
    }
}

fn time(text: &str) -> Result<Timestamp, Error> {
    parse_time(text, Timestamp::now())
        .map_err(|advice| Error::Invalid(format!("{text:?} is not a time; {advice}")))
}
