//! Every scheme, given mutations of a request that it accepts.

use data_encoding::BASE64;
use ring::rand::SystemRandom;

use super::schemes::{FORM, HOST, named, sample};
use super::*;
use crate::fuzz::run_share;
use crate::provider::schemes;

/// These sign chosen fields or the sorted form, so other bytes may differ.
const SIGNED_IN_PART: [&str; 3] = ["adyen", "mailgun", "twilio"];

/// The headers' lines, an empty line and the body.
fn flatten(request: &Request) -> Vec<u8> {
    let lines = (request.headers.iter())
        .map(|(name, value)| [name.as_ref(), &b":"[..], value.as_bytes(), b"\n"].concat());
    [
        &lines.collect::<Vec<_>>().concat()[..],
        b"\n",
        &request.body,
    ]
    .concat()
}

fn unflatten(bytes: &[u8]) -> Option<Request> {
    let end = bytes.windows(2).position(|pair| pair == b"\n\n")?;
    let mut request = Request {
        body: bytes[end + 2..].to_vec().into(),
        ..Request::default()
    };
    for line in bytes[..end].split(|byte| *byte == b'\n') {
        let mut parts = line.splitn(2, |byte| *byte == b':');
        let name = HeaderName::from_bytes(parts.next()?).ok()?;
        request.headers.append(name, parts.next()?.try_into().ok()?);
    }
    Some(request)
}

fn genuine(name: &str) -> (Verifier, Request) {
    let message = b"1700000000{}";
    let (key, headers) = match name {
        "discord" => {
            let pair = Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap();
            let tag = HEXLOWER.encode(pair.sign(message).as_ref());
            let key = HEXLOWER.encode(pair.public_key().as_ref());
            (key, ("x-signature-ed25519", tag, "x-signature-timestamp"))
        }
        "sendgrid" => {
            let (kind, random) = (
                &ring_signature::ECDSA_P256_SHA256_ASN1_SIGNING,
                SystemRandom::new(),
            );
            let secret = EcdsaKeyPair::generate_pkcs8(kind, &random).unwrap();
            let pair = EcdsaKeyPair::from_pkcs8(kind, secret.as_ref(), &random).unwrap();
            let tag = BASE64.encode(pair.sign(&random, message).unwrap().as_ref());
            let time = "x-twilio-email-event-webhook-timestamp";
            let key = BASE64.encode(pair.public_key().as_ref());
            (key, ("x-twilio-email-event-webhook-signature", tag, time))
        }
        _ => {
            let unsigned = match name {
                "twilio" => request(&[HOST, FORM], "Body=a+b&Sid=one"),
                _ => sample("one"),
            };
            return (named(name), named(name).sign(unsigned, NOW).unwrap());
        }
    };
    let (tag_header, tag, time_header) = headers;
    let signed = request(&[(tag_header, &tag), (time_header, "1700000000")], "{}");
    (inline(json!(name), &key), signed)
}

/// What the app would read of the part that the scheme signs.
fn signed_part(name: &str, request: &Request) -> Vec<u8> {
    if !SIGNED_IN_PART.contains(&name) {
        return request.body.to_vec();
    }
    if name == "twilio" {
        let mut fields: Vec<_> = form_urlencoded::parse(&request.body).collect();
        fields.sort();
        fields.dedup();
        return String::from_iter(fields.into_iter().flat_map(|(name, value)| [name, value]))
            .into();
    }
    // A body that serde_json cannot read as a tree has only to cause no panic.
    let tree: Value = serde_json::from_slice(&request.body)
        .unwrap_or_else(|_| serde_json::from_slice(&sample("one").body).unwrap());
    if name == "mailgun" {
        return tree["signature"]["token"].to_string().into();
    }
    let items = tree["notificationItems"].as_array().unwrap().iter();
    let mut ids = items.map(|item| &item["NotificationRequestItem"]["pspReference"]);
    format!("{:?}", ids.find(|id| *id != "one" && *id != "ID")).into()
}

#[test]
fn no_scheme_accepts_another_body() {
    for name in schemes::names() {
        let (verifier, original) = genuine(name);
        let is_token = verifier.to_string().starts_with("token");
        let expected = signed_part(name, &original);
        run_share(10, &[flatten(&original)], |bytes| {
            let request = unflatten(bytes)?;
            let refreshed = verifier.refresh(request.clone(), LATER);
            assert_eq!(refreshed.body, request.body, "{name}");
            let request = verifier.verify(request, NOW).ok()?.into_request();
            assert!(
                is_token || signed_part(name, &request) == expected,
                "{name}"
            );
            if !verifier.expires_in_a_queue() {
                assert_eq!(refusal(&verifier, &refreshed, LATER), None, "{name}");
            }
            Some(())
        });
    }
}
