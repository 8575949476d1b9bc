//! Gives the console something to show while the demo stays up.

use std::time::Duration;

use http::StatusCode;
use serde_json::json;

use super::story::Story;
use crate::cli::send::sample;

/// About an hour's worth.
const ORDERS: std::ops::Range<u32> = 1043..10_000;

impl Story {
    /// Leaves one event that needs review and one dead letter.
    pub async fn leave_work(&self) -> anyhow::Result<()> {
        for (order, status) in [
            (1041, StatusCode::INTERNAL_SERVER_ERROR),
            (1042, StatusCode::GATEWAY_TIMEOUT),
        ] {
            self.shop.answer_with(status);
            self.pay(order).await?;
        }
        self.shop.answer_with(StatusCode::OK);
        self.forge().await
    }

    pub async fn keep_sending(&self) -> anyhow::Result<()> {
        for order in ORDERS {
            self.pay(order).await?;
            for _ in (0..3).take_while(|_| fastrand::u8(..4) == 0) {
                self.pay(order).await?;
            }
            if order % 50 == 0 {
                self.forge().await?;
            }
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..600))).await;
        }
        std::future::pending().await
    }

    async fn pay(&self, order: u32) -> anyhow::Result<()> {
        let mut request = sample(&self.source, "", None)?;
        let event = json!({
            "id": format!("evt_{order}"),
            "type": "payment_intent.succeeded",
            "data": { "object": { "order": order, "amount": 500 + order * 37 % 9000, "currency": "eur" } },
        });
        request.body = event.to_string().into();
        self.sender.deliver(&self.source, request).await.map(drop)
    }

    async fn forge(&self) -> anyhow::Result<()> {
        let request = sample(&self.source, "evt_forged", None)?;
        self.sender.deliver_unsigned(request).await.map(drop)
    }
}
