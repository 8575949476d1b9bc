//! *filter*: turns aside the verified requests that are not to be taken as events.

use std::mem::take;

use super::disposition::{Phase, Rejection};
use super::forward::{drop_event, reject, relay_handshake};
use super::webhook::Webhook;
use crate::delivery::SourceContext;
use crate::source::{Exclusion, OnMissingKey};

pub async fn filter(context: &SourceContext, mut webhook: Box<Webhook>) -> Phase<Box<Webhook>> {
    let source = &context.source;
    let exclusion = webhook.fields.exclusion.take();
    if let Some(Exclusion::Unmet(unmet)) = exclusion {
        let header_case = take(&mut webhook.header_case);
        return Err(reject(
            context,
            Rejection::Unmet(unmet),
            webhook.request(),
            header_case,
        )
        .await);
    }
    if webhook.fields.is_handshake {
        let header_case = take(&mut webhook.header_case);
        return Err(relay_handshake(context, webhook.request(), header_case).await);
    }
    if let Some(Exclusion::Dropped) = exclusion {
        return Err(drop_event(context, &mut webhook).await);
    }
    if webhook.key.is_none() && !source.identity.is_none() {
        if source.on_missing_key == OnMissingKey::Reject {
            let rejection = Rejection::MissingKey(source.identity.to_string());
            let header_case = take(&mut webhook.header_case);
            return Err(reject(context, rejection, webhook.request(), header_case).await);
        }
        webhook.is_key_missing = true;
        webhook.add_remark(format_args!("the key {} is missing", source.identity));
    }
    if webhook.fields.lacks_record_key {
        context.metrics.missing_record_keys.inc();
    }
    Ok(webhook)
}
