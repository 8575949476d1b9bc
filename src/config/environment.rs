//! Reads the secrets, files and variables that settings refer to.

use std::cell::RefCell;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use super::node::{Node, nearest};
use super::watch::WatchedFiles;

const QUOTE_IT: &str = "put the secret in quotes, or write { env: NAME } or { file: PATH }";

/// Reads the files and variables that settings name.
#[derive(Debug, Default)]
pub struct Environment {
    /// The configuration file's folder, at which relative paths start.
    folder: PathBuf,
    pub watched: RefCell<WatchedFiles>,
    /// Whether the configuration is for another machine, so that nothing here may be read for it.
    is_elsewhere: bool,
    /// What was left unread for that reason.
    pub references: RefCell<Vec<Reference>>,
}

/// A setting that names something outside the configuration.
#[derive(Clone, Debug)]
pub struct Reference {
    pub key: String,
    pub target: Target,
}

#[derive(Clone, Debug)]
pub enum Target {
    Variable,
    File(PathBuf),
    Directory(PathBuf),
}

impl Environment {
    pub fn beside(config: Option<&Path>) -> Self {
        let folder = config.and_then(Path::parent).map(Path::to_owned);
        Self {
            folder: folder.unwrap_or_default(),
            ..Self::default()
        }
    }

    /// Reads nothing, for a configuration that will be in `folder` on another machine. Secrets get
    /// stand-ins, and a file is `None` with no problem reported.
    pub fn elsewhere(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            is_elsewhere: true,
            ..Self::default()
        }
    }

    pub fn is_elsewhere(&self) -> bool {
        self.is_elsewhere
    }

    /// Whether `secret` gives a stand-in for this node, which says nothing about the real one.
    pub fn stands_in_for(&self, node: &Node) -> bool {
        self.is_elsewhere && node.value.is_object()
    }

    fn leave_unread(&self, node: &Node, target: Target) {
        let key = node.key.clone();
        self.references.borrow_mut().push(Reference { key, target });
    }

    pub fn path(&self, node: &Node) -> Option<PathBuf> {
        Some(self.folder.join(node.text()?))
    }

    pub fn file(&self, node: &Node) -> Option<Vec<u8>> {
        let path = self.path(node)?;
        if self.is_elsewhere {
            self.leave_unread(node, Target::File(path));
            return None;
        }
        let bytes = self
            .watched
            .borrow_mut()
            .read(&path)
            .map_err(|error| format!("cannot read {}: {error}", path.display()));
        node.accept(bytes)
    }

    /// Reads `{ env: NAME }`, `{ file: PATH }` or a plain string, and refuses an empty secret.
    pub fn secret(&self, node: &Node) -> Option<SecretString> {
        if !node.value.is_object() {
            return match node.value.as_str() {
                Some("") => node.refuse("the secret is empty"),
                Some(text) if text.starts_with("${") && text.ends_with('}') => {
                    node.refuse("${NAME} is not expanded; write { env: NAME }")
                }
                Some(text) => Some(text.into()),
                None => node.refuse(QUOTE_IT),
            };
        }
        // Unquoted, a secret with braces or a colon is a map whose keys must not be reported.
        let mut keys = node.value.as_object()?.keys();
        if keys.any(|key| nearest(key, ["env", "file"].into_iter()).is_none()) {
            return node.refuse(QUOTE_IT);
        }
        node.section(|secret| match (secret.get("env"), secret.get("file")) {
            (Some(name), None) if self.is_elsewhere => Some(self.stand_in(&name, Target::Variable)),
            (None, Some(path)) if self.is_elsewhere => {
                Some(self.stand_in(&path, Target::File(self.path(&path)?)))
            }
            (Some(name), None) => from_variable(&name),
            (None, Some(path)) => self.secret_file(&path),
            _ => node.refuse("write either { env: NAME } or { file: PATH }"),
        })
    }

    /// Reads a secret that has a form of its own, such as a URL. One that is elsewhere is `None`
    /// with no problem reported.
    pub fn parsed_secret<T, E: Display>(
        &self,
        node: &Node,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        let secret = self.secret(node).filter(|_| !self.stands_in_for(node))?;
        node.accept(parse(secret.expose_secret()))
    }

    /// Makes up a secret, which is the same for settings that name the same file or variable.
    pub fn stand_in(&self, node: &Node, target: Target) -> SecretString {
        self.leave_unread(node, target);
        HEXLOWER
            .encode(&Sha256::digest(node.value.to_string()))
            .into()
    }

    fn secret_file(&self, node: &Node) -> Option<SecretString> {
        let bytes = self.file(node)?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        match text.trim_end_matches(['\r', '\n']) {
            "" => node.refuse(format!("{} is empty; put the secret in it", node.text()?)),
            secret => Some(secret.into()),
        }
    }
}

fn from_variable(node: &Node) -> Option<SecretString> {
    let name = node.text()?;
    match std::env::var(&name) {
        Ok(value) if value.trim().is_empty() => node.refuse(format!(
            "the variable {name} is empty; set it to the secret"
        )),
        Ok(value) => Some(value.into()),
        Err(_) if looks_like_a_name(&name) => node.refuse(format!(
            "the variable {name} is not set; set it to the secret"
        )),
        Err(_) => node.refuse(
            "the variable named here is not set; give the name of a variable that holds the secret",
        ),
    }
}

/// Whether text looks like a variable's name. Other text may be a pasted secret, and is not shown.
fn looks_like_a_name(text: &str) -> bool {
    const MAX_WORD: usize = 15;
    let is_word = |word: &str| {
        word.len() <= MAX_WORD && word.chars().all(|c| matches!(c, 'A'..='Z' | '0'..='9'))
    };
    !text.starts_with(char::is_numeric) && text.split('_').all(is_word)
}

#[cfg(test)]
mod tests {
    use super::super::diagnostic::Diagnostics;
    use super::*;

    fn problems(yaml: &str) -> String {
        let value = serde_saphyr::from_str(yaml).unwrap();
        let diagnostics = Diagnostics::default();
        Node::root(&value, &diagnostics)
            .section(|store| store.read("password", |node| Environment::default().secret(node)));
        format!("{:?}", diagnostics.problems.take())
    }

    #[test]
    fn a_misplaced_secret_is_refused_and_not_shown() {
        for yaml in [
            "{ password:hunter }",
            "{ password: a,hunter }",
            "password=hunter: 1",
            "password: { hunter }",
            "password: { hunter: 2 }",
            "password: [hunter]",
            "password: ${hunter}",
            "password: { env: hunter }",
            "password: { env: HUNTER0123456789ABCDEF }",
        ] {
            let shown = problems(yaml).to_lowercase();
            assert!(
                shown != "[]" && !shown.contains("hunter"),
                "{yaml}: {shown}"
            );
        }
    }

    #[test]
    fn an_unset_variable_and_a_slip_are_named() {
        assert!(problems("password: { env: NEVER_SET_2 }").contains("NEVER_SET_2 is not set"));
        assert!(problems("password: { evn: A }").contains("did you mean `env`"));
    }
}
