//! `events erase` destroys what is stored of events, and leaves them known.

use super::action::{ActionRunner, Options};
use super::bulk::{DefaultStates, Plan};
use super::selection::{Many, Selected, Selection};
use crate::admin::wire::{Action, State};
use crate::cli::admin_client::AdminClient;

/// Open events are refused, not passed over, so that nobody takes them for erased.
const DEFAULT_STATES: DefaultStates = DefaultStates {
    // `Skipped` comes before the open states, which lead to it.
    matching: &[
        State::Done,
        State::Skipped,
        State::Failed,
        State::NeedsReview,
        State::Queued,
        State::InProgress,
        State::Spooled,
    ],
    listed: |_| true,
};

#[derive(clap::Args)]
pub struct Erase {
    #[command(flatten)]
    selection: Selection,
    /// Also erase queued, held and failed events, which become skipped and are never delivered
    #[arg(long)]
    undelivered: bool,
    #[command(flatten)]
    options: Options,
}

impl Erase {
    pub async fn run(self, client: &AdminClient, json: bool) -> anyhow::Result<bool> {
        let runner = ActionRunner::new(client, Action::Erase, self.options, json)
            .taking_undelivered(self.undelivered);
        match self.selection.selected()? {
            Selected::One { source, target } => runner.one(&source, target).await,
            Selected::Many(mut many) => {
                if let Many::Matching(filters) = &mut many {
                    filters.needs_whole_label = true;
                }
                let plan = Plan::new(runner, many, DEFAULT_STATES).await?;
                plan.failing_unless_exact().run().await
            }
        }
    }
}
