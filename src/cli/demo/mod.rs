//! The real proxy on the embedded store, between a sender that retries and a sample app.

mod shop;
mod story;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use serde_json::json;

use self::shop::Shop;
use self::story::Story;
use super::send::{Sender, local};
use crate::app::{self, Running};
use crate::config::Config;

#[derive(clap::Args)]
pub struct Demo {
    /// Exit at the end instead of staying up
    #[arg(long)]
    once: bool,
}

impl Demo {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let termination = app::termination()?;
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let (shop, shop_address) = Shop::start()?;
        let settings = json!({
            "listen": "127.0.0.1:0",
            "metrics": { "listen": "127.0.0.1:0" },
            "data_dir": folder.path(),
            "upstream": { "url": format!("http://{shop_address}") },
            "sources": { "stripe": { "provider": "stripe", "path": "/webhooks/stripe", "secrets": ["whsec_demo"] } },
        });
        let running = Running::start(Config::from_tree(&settings)?).await?;
        let source = Config::from_tree(&settings)?
            .sources
            .pop()
            .context("the demo has no source")?;
        let sender = Sender::to(local(running.address)?, Duration::from_secs(30));

        let mut out = io::stdout();
        writeln!(
            out,
            "sender -> oncegate ({}) -> an app that charges a card for every webhook it gets",
            running.address
        )?;
        Story {
            sender,
            source,
            shop,
        }
        .tell()
        .await?;
        if !self.once {
            writeln!(
                out,
                "\nMetrics: http://{}/metrics\nCtrl-C stops the demo.",
                running.metrics_address
            )?;
            termination.await;
        }
        running.drain().await;
        Ok(ExitCode::SUCCESS)
    }
}
