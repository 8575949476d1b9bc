//! *identify*: reads the event's key, elements, records and labels from a verified request.

use std::mem::take;

use super::disposition::{Phase, Rejection};
use super::forward::reject;
use super::read::Received;
use super::webhook::{Origin, Webhook};
use crate::delivery::{SourceContext, new_owner};
use crate::provider::Verified;
use crate::resources::cpu;
use crate::rules::lifecycle::DeliveryMeta;
use crate::source::Mode;

pub async fn identify(
    context: &SourceContext,
    received: Received<Verified>,
    max_body: usize,
) -> Phase<Box<Webhook>> {
    let Received {
        request: verified,
        header_case,
    } = received;
    let source = context.source.clone();
    let (extracted, verified) = cpu::run(cpu::is_costly(verified.request()), move || {
        let extracted = source.extract(verified.request(), verified.tenant(), max_body);
        (extracted, verified)
    })
    .await;
    let mut fields = match extracted {
        Ok(fields) => fields,
        Err(oversized) => {
            let rejection = Rejection::Oversized(oversized);
            return Err(reject(context, rejection, verified.request(), header_case).await);
        }
    };
    let meta = DeliveryMeta {
        owner: new_owner(),
        fingerprint: fields.fingerprint,
        labels: take(&mut fields.labels),
        lookup: fields.lookup.take(),
        records: fields.record_keys(),
        arrived: match context.source.mode {
            Mode::Inbox => context.events.next_arrival(),
            Mode::Proxy | Mode::Observe => context.events.now(),
        },
    };
    let origin = Origin::Sender(verified);
    let mut webhook = Box::new(Webhook::new(fields.key.take(), meta, fields, origin));
    webhook.header_case = header_case;
    webhook.wait_until += context.source.wait;
    Ok(webhook)
}
