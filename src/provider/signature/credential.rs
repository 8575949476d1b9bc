//! One secret or public key, ready to check signatures.

use std::borrow::Cow;

use hmac::{Hmac, KeyInit, Mac};
use ring::signature::{ECDSA_P256_SHA256_ASN1, ED25519, UnparsedPublicKey};
use secrecy::{ExposeSecret, SecretSlice};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use strum::{Display, EnumString, VariantNames};
use subtle::ConstantTimeEq;

use super::{Encoding, Reason};

/// What precedes the key itself in a DER SubjectPublicKeyInfo.
const ED25519_INFO: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";
const P256_INFO: &[u8] = b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\
                           \x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";

#[derive(Clone, Copy, Debug, Default, PartialEq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Algorithm {
    HmacSha1,
    #[default]
    HmacSha256,
    HmacSha512,
    Ed25519,
    EcdsaP256,
    Token,
}

impl Algorithm {
    pub fn is_hmac(self) -> bool {
        matches!(self, Self::HmacSha1 | Self::HmacSha256 | Self::HmacSha512)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum SecretEncoding {
    #[default]
    Text,
    Hex,
    Base64,
}

impl SecretEncoding {
    fn decode(self, secret: &str) -> Option<Vec<u8>> {
        let bytes = match self {
            Self::Text => Some(secret.into()),
            Self::Hex => Encoding::Hex.decode(secret.trim().as_bytes()),
            Self::Base64 => Encoding::Base64.decode(secret.trim().as_bytes()),
        };
        bytes.filter(|bytes| !bytes.is_empty())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BadSecret {
    #[error("the secret is not valid {0}; copy it again, or change `secret_encoding`")]
    Encoding(SecretEncoding),
    #[error("not an {0} public key; give it raw or as DER, with `secret_encoding` hex or base64")]
    PublicKey(Algorithm),
    #[error("a token cannot hold control characters, or start or end with a space; remove them")]
    Token,
}

/// The pieces of what is signed, in order, so that the body is never copied for an HMAC.
pub(super) type Message<'a> = [Cow<'a, [u8]>];

pub struct Credential {
    key: Keyed,
    /// Other readings of the secret. They explain a failure, and never accept a request.
    mistakes: Vec<(Keyed, Reason)>,
}

enum Keyed {
    Sha1(Box<Hmac<Sha1>>),
    Sha256(Box<Hmac<Sha256>>),
    Sha512(Box<Hmac<Sha512>>),
    Public(UnparsedPublicKey<Vec<u8>>),
    Token(SecretSlice<u8>),
}

impl Credential {
    pub fn new(
        algorithm: Algorithm,
        encoding: SecretEncoding,
        secret: &str,
    ) -> Result<Self, BadSecret> {
        let bytes = (encoding.decode(secret)).ok_or(BadSecret::Encoding(encoding))?;
        let key = Keyed::new(algorithm, &bytes).ok_or(match algorithm {
            Algorithm::Token => BadSecret::Token,
            _ => BadSecret::PublicKey(algorithm),
        })?;
        let encodings = [
            SecretEncoding::Text,
            SecretEncoding::Hex,
            SecretEncoding::Base64,
        ];
        let mistakes = (encodings.into_iter().filter(|_| algorithm.is_hmac()))
            .filter_map(|other| {
                let reading = other.decode(secret.trim()).filter(|read| *read != bytes)?;
                let reason = if other == encoding {
                    Reason::SecretPadded
                } else {
                    Reason::SecretEncoding(other)
                };
                Some((Keyed::new(algorithm, &reading)?, reason))
            })
            .collect();
        Ok(Self { key, mistakes })
    }

    pub(super) fn accepts(&self, message: &Message, signatures: &[Vec<u8>]) -> bool {
        self.key.accepts(message, signatures)
    }

    pub(super) fn mistake(&self, message: &Message, signatures: &[Vec<u8>]) -> Option<Reason> {
        let mut mistakes = self.mistakes.iter();
        let (_, reason) = mistakes.find(|(key, _)| key.accepts(message, signatures))?;
        Some(reason.clone())
    }

    /// `None` for a public key.
    pub(super) fn sign(&self, message: &Message) -> Option<Vec<u8>> {
        match &self.key {
            Keyed::Sha1(keyed) => Some(tag(&**keyed, message).to_vec()),
            Keyed::Sha256(keyed) => Some(tag(&**keyed, message).to_vec()),
            Keyed::Sha512(keyed) => Some(tag(&**keyed, message).to_vec()),
            Keyed::Token(token) => Some(token.expose_secret().to_vec()),
            Keyed::Public(_) => None,
        }
    }
}

impl Keyed {
    fn new(algorithm: Algorithm, key: &[u8]) -> Option<Self> {
        let bare = |info| key.strip_prefix(info).unwrap_or(key).to_vec();
        Some(match algorithm {
            Algorithm::HmacSha1 => Self::Sha1(Hmac::new_from_slice(key).ok()?.into()),
            Algorithm::HmacSha256 => Self::Sha256(Hmac::new_from_slice(key).ok()?.into()),
            Algorithm::HmacSha512 => Self::Sha512(Hmac::new_from_slice(key).ok()?.into()),
            Algorithm::Ed25519 => {
                let key = Some(bare(ED25519_INFO)).filter(|key| key.len() == 32)?;
                Self::Public(UnparsedPublicKey::new(&ED25519, key))
            }
            Algorithm::EcdsaP256 => {
                let key = Some(bare(P256_INFO)).filter(|key| key.len() == 65)?;
                Self::Public(UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, key))
            }
            Algorithm::Token => {
                let fits_header = key.trim_ascii() == key && !key.iter().any(u8::is_ascii_control);
                fits_header.then(|| Self::Token(key.to_vec().into()))?
            }
        })
    }

    fn accepts(&self, message: &Message, signatures: &[Vec<u8>]) -> bool {
        let offered = |expected: &[u8]| signatures.iter().any(|given| given.ct_eq(expected).into());
        match self {
            Self::Sha1(keyed) => offered(&tag(&**keyed, message)),
            Self::Sha256(keyed) => offered(&tag(&**keyed, message)),
            Self::Sha512(keyed) => offered(&tag(&**keyed, message)),
            Self::Public(key) => {
                let message = message.concat();
                (signatures.iter()).any(|given| key.verify(&message, given).is_ok())
            }
            // Hashed first, so that the time taken does not give away the token's length.
            Self::Token(token) => {
                let expected = Sha256::digest(token.expose_secret());
                (signatures.iter())
                    .any(|given| Sha256::digest(given).as_slice().ct_eq(&expected).into())
            }
        }
    }
}

fn tag<M: Mac + Clone>(keyed: &M, message: &Message) -> hmac::digest::Output<M> {
    let mut mac = keyed.clone();
    for piece in message {
        mac.update(piece);
    }
    mac.finalize().into_bytes()
}
