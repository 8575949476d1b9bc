//! Why a signature could not be accepted or made. No message holds a secret or a sender's text.

use http::HeaderName;

use super::SecretEncoding;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Reason {
    #[error("the {0} header is missing; set a secret at the sender, and check the provider")]
    MissingHeader(HeaderName),
    #[error("the {0} header came several times with different values")]
    RepeatedHeader(HeaderName),
    #[error("the {0} header is malformed; check the provider, or `prefix` and `encoding`")]
    Malformed(HeaderName),
    #[error("the {0} header holds more than {most} signatures", most = super::scheme::MOST_SIGNATURES)]
    TooMany(HeaderName),
    #[error("the timestamp is missing, repeated or not in Unix seconds")]
    BadTimestamp,
    #[error("{0} is signed, but missing from the request")]
    MissingPart(String),
    #[error(
        "the signature matches, but its timestamp is {0} seconds old; \
         this is a replay, or a clock is wrong"
    )]
    Expired(u64),
    #[error(
        "the signature matches, but its timestamp is {0} seconds ahead; check this machine's clock"
    )]
    Early(u64),
    #[error("the signature matches if the secret is read as {0}; set `secret_encoding: {0}`")]
    SecretEncoding(SecretEncoding),
    #[error("the signature matches without the white space around the secret; remove it")]
    SecretPadded,
    #[error("no secret matches; the URL is signed and `public_url` is unset, so set it")]
    PublicUrlUnset,
    #[error("no secret matches; it is another endpoint's, or the request was changed on its way")]
    NoMatch,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum CannotSign {
    #[error("only the sender holds the private key; send a test event from there")]
    PublicKey,
    #[error("the timestamp is not in a header, so it cannot be set")]
    Timestamp,
    #[error("the signature is not a valid header; check `prefix`, `separator` and the secret")]
    Header,
    #[error(transparent)]
    Request(#[from] Reason),
}
