use super::api::Api;
use super::order::{Clerk, Options};
use crate::admin::wire::Action;

#[derive(clap::Args)]
pub struct Forget {
    /// The source's name
    source: String,
    /// The event's key
    key: String,
    #[command(flatten)]
    options: Options,
}

impl Forget {
    pub async fn run(self, api: &Api, json: bool) -> anyhow::Result<bool> {
        let clerk = Clerk::new(api, Action::Forget, self.options, json);
        clerk.one(&self.source, self.key).await
    }
}
