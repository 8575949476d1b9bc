use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use super::api::Api;
use super::bulk;
use super::order::{Clerk, Options, Selected, Selection};
use crate::admin::wire::{Action, Resolution, State};

/// Nothing moves these on but an operator, or perhaps the sender. In this order, no event that
/// is resolved as failed is met again.
const STUCK: [State; 2] = [State::Failed, State::NeedsReview];

#[derive(clap::Args)]
pub struct Resolve {
    #[command(flatten)]
    selection: Selection,
    /// done: the app has it; skipped: it is not wanted; failed: the app does not have it
    #[arg(long = "as", value_name = "STATE")]
    #[arg(value_parser = PossibleValuesParser::new(Resolution::VARIANTS).try_map(|name| name.parse::<Resolution>()))]
    resolution: Resolution,
    #[command(flatten)]
    options: Options,
}

impl Resolve {
    pub async fn run(self, api: &Api, json: bool) -> anyhow::Result<bool> {
        let clerk =
            Clerk::new(api, Action::Resolve, self.options, json).resolving_as(self.resolution);
        match self.selection.selected()? {
            Selected::One { source, key } => clerk.one(&source, key).await,
            Selected::Many(filters) => match filters.state {
                Some(state) => bulk::run(clerk, &filters, &[state]).await,
                None => bulk::run(clerk, &filters, &STUCK).await,
            },
        }
    }
}
