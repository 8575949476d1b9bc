//! What `replay`, `resolve` and `forget` share: giving an order and reporting its effects.

use std::io;

use anyhow::bail;
use serde::Serialize;

use super::api::Api;
use super::filters::Filters;
use super::terminal::{remark, say, say_json};
use crate::admin::wire::{self, Action, Effect, Order, Resolution, Results, Target};

#[derive(clap::Args)]
pub struct Options {
    /// Why, for the event's history
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Selection {
    /// The source of one event; leave it out to select many with filters
    #[arg(
        id = "of",
        value_name = "SOURCE",
        requires = "key",
        conflicts_with = "Filters"
    )]
    source: Option<String>,
    /// That event's key
    key: Option<String>,
    #[command(flatten)]
    filters: Filters,
}

pub enum Selected {
    One { source: String, key: String },
    Many(Filters),
}

impl Selection {
    pub fn selected(self) -> anyhow::Result<Selected> {
        match self.source.zip(self.key) {
            Some((source, key)) => Ok(Selected::One { source, key }),
            None if self.filters == Filters::default() => bail!(
                "name one event as SOURCE KEY, or give at least one filter: --source, --state, --since or --find"
            ),
            None => Ok(Selected::Many(self.filters)),
        }
    }
}

/// Carries out one kind of action, and keeps count.
pub struct Clerk<'a> {
    pub api: &'a Api,
    action: Action,
    resolution: Option<Resolution>,
    options: Options,
    json: bool,
    accepted: usize,
    refused: usize,
}

#[derive(Serialize)]
struct Line<'a> {
    source: &'a str,
    #[serde(flatten)]
    effect: &'a Effect,
    dry_run: bool,
}

impl<'a> Clerk<'a> {
    pub fn new(api: &'a Api, action: Action, options: Options, json: bool) -> Self {
        Self {
            api,
            action,
            resolution: None,
            options,
            json,
            accepted: 0,
            refused: 0,
        }
    }

    pub fn resolving_as(self, resolution: Resolution) -> Self {
        Self {
            resolution: Some(resolution),
            ..self
        }
    }

    /// Whether the action was accepted.
    pub async fn one(mut self, source: &str, key: String) -> anyhow::Result<bool> {
        self.submit(
            source,
            vec![Target {
                key,
                expected_state: None,
            }],
        )
        .await?;
        Ok(self.refused_none())
    }

    pub async fn submit(&mut self, source: &str, events: Vec<Target>) -> anyhow::Result<()> {
        let reason = self
            .options
            .reason
            .as_deref()
            .filter(|text| !text.trim().is_empty());
        let order = Order {
            action: self.action,
            resolution: self.resolution,
            source: source.to_owned(),
            events,
            reason: reason.unwrap_or("no reason given").to_owned(),
            dry_run: self.options.dry_run,
        };
        let Results { results, .. } = self.api.post(wire::ACTIONS, &order).await?;
        let accepted = results.iter().filter(|effect| effect.ok).count();
        self.accepted += accepted;
        self.refused += results.len() - accepted;
        Ok(results
            .iter()
            .try_for_each(|effect| self.report(source, effect))?)
    }

    pub fn handled(&self) -> usize {
        self.accepted + self.refused
    }

    pub fn refused_none(&self) -> bool {
        self.refused == 0
    }

    pub fn sum_up(&self) {
        let (accepted, refused) = (self.accepted, self.refused);
        let done = match self.action {
            Action::Replay => "queued for replay",
            Action::Resolve => "resolved",
            Action::Forget => "forgotten",
        };
        if self.options.dry_run {
            remark(format_args!(
                "dry run: {accepted} would be {done}, {refused} refused"
            ));
        } else {
            remark(format_args!("{accepted} {done}, {refused} refused"));
        }
    }

    fn report(&self, source: &str, effect: &Effect) -> io::Result<()> {
        let (key, dry_run) = (&effect.key, self.options.dry_run);
        if self.json {
            return say_json(&Line {
                source,
                effect,
                dry_run,
            });
        }
        match effect.state {
            Some(state) if dry_run => say(format_args!("{source} {key} would be {state}")),
            Some(state) => say(format_args!("{source} {key} is now {state}")),
            None => {
                let why = effect.error.as_deref().unwrap_or_default();
                remark(format_args!("{source} {key} refused: {why}"));
                Ok(())
            }
        }
    }
}
