//! What the demo's sender does. Every figure that it prints was seen on the wire or in the app.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::ensure;
use futures_util::future::try_join_all;

use super::shop::Shop;
use crate::cli::send::{Sender, sample};
use crate::source::Source;

pub struct Story {
    pub sender: Sender,
    pub source: Source,
    pub shop: Arc<Shop>,
}

impl Story {
    pub async fn tell(&self) -> anyhow::Result<()> {
        scene("The sender misses the answer and retries twice.")?;
        for _ in 0..3 {
            self.deliver("evt_1").await?;
        }
        self.verdict("evt_1")?;

        scene("Three copies arrive at the same moment. Two wait for the first one's outcome.")?;
        try_join_all((0..3).map(|_| self.deliver("evt_2"))).await?;
        self.verdict("evt_2")?;

        scene("The app fails, so the retry goes through. The one after it does not.")?;
        for is_broken in [true, false, false] {
            self.shop.set_broken(is_broken);
            self.deliver("evt_3").await?;
        }
        self.verdict("evt_3")?;

        Ok(writeln!(io::stdout(), "\nThe app saw each event once.")?)
    }

    async fn deliver(&self, id: &str) -> anyhow::Result<()> {
        let mut request = sample(&self.source, id, None)?;
        request.body = format!(r#"{{"id":"{id}","type":"payment_intent.succeeded"}}"#).into();
        let reply = self.sender.deliver(&self.source, request).await?;
        Ok(writeln!(
            io::stdout(),
            "  sender  {id}  {} {}",
            reply.status.as_u16(),
            reply.outcome
        )?)
    }

    fn verdict(&self, id: &str) -> anyhow::Result<()> {
        let charges = self.shop.charges(id);
        ensure!(charges == 1, "the app charged {id} {charges} times");
        Ok(writeln!(io::stdout(), "  app     {id}  charged once")?)
    }
}

fn scene(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "\n{text}")
}
