//! Who is asking.

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use strum::{Display, EnumString, VariantNames};
use subtle::ConstantTimeEq;

use super::Admin;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Viewer,
    Operator,
}

#[derive(Clone, Debug)]
pub struct Token {
    /// Goes into the audit trail.
    pub name: String,
    pub role: Role,
    pub secret: SecretString,
}

impl Admin {
    /// Compares digests, and all of them, so that timing tells nothing of a secret or its length.
    pub fn authenticate(&self, offered: &[u8]) -> Option<&Token> {
        let offered = Sha256::digest(offered);
        self.tokens.iter().fold(None, |found, token| {
            let known = Sha256::digest(token.secret.expose_secret());
            let is_same = bool::from(known.as_slice().ct_eq(offered.as_slice()));
            is_same.then_some(token).or(found)
        })
    }
}
