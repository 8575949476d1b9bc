use super::api::Api;
use super::bulk;
use super::order::{Clerk, Options, Selected, Selection};
use super::terminal::remark;
use crate::admin::wire::{Action, State};

#[derive(clap::Args)]
pub struct Replay {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    options: Options,
}

impl Replay {
    pub async fn run(self, api: &Api, json: bool) -> anyhow::Result<bool> {
        let clerk = Clerk::new(api, Action::Replay, self.options, json);
        let filters = match self.selection.selected()? {
            Selected::One { source, key } => return clerk.one(&source, key).await,
            Selected::Many(filters) => filters,
        };
        if filters.state.is_none() {
            let count = bulk::count(api, &filters, State::NeedsReview).await?;
            if count > 0 {
                remark(format_args!(
                    "left out {count} needing review, on which the app may have acted; --state needs_review replays those"
                ));
            }
        }
        // Of the states at rest, only in this one is the app known not to have the event.
        bulk::run(clerk, &filters, &[filters.state.unwrap_or(State::Failed)]).await
    }
}
