//! Secrets and the other things that settings point to outside the file.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use secrecy::SecretString;

use super::node::Node;

/// Reads the files and variables that settings name.
#[derive(Debug, Default)]
pub struct Outside {
    /// Relative paths start at the configuration file's folder.
    folder: PathBuf,
    files_read: RefCell<Vec<PathBuf>>,
}

impl Outside {
    pub fn beside(config: Option<&Path>) -> Self {
        let folder = config.and_then(Path::parent).map(Path::to_owned);
        Self {
            folder: folder.unwrap_or_default(),
            files_read: RefCell::default(),
        }
    }

    pub fn path(&self, node: &Node) -> Option<PathBuf> {
        Some(self.folder.join(node.text()?))
    }

    pub fn file(&self, node: &Node) -> Option<Vec<u8>> {
        let path = self.path(node)?;
        let bytes = std::fs::read(&path)
            .map_err(|error| format!("cannot read {}: {error}", path.display()));
        self.files_read.borrow_mut().push(path);
        node.accept(bytes)
    }

    /// `{ env: NAME }`, `{ file: PATH }` or a plain string. Never empty.
    pub fn secret(&self, node: &Node) -> Option<SecretString> {
        if !node.value.is_object() {
            return match node.value.as_str() {
                Some("") => node.refuse("the secret is empty"),
                Some(text) => Some(text.into()),
                None => node
                    .refuse("put the secret in quotes, or write { env: NAME } or { file: PATH }"),
            };
        }
        node.section(|secret| match (secret.get("env"), secret.get("file")) {
            (Some(name), None) => from_variable(&name),
            (None, Some(path)) => self.secret_file(&path),
            _ => node.refuse("write either { env: NAME } or { file: PATH }"),
        })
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
    // Someone who pastes the secret where its variable's name belongs must not see it logged.
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mixed = name.contains(char::is_lowercase) && name.contains(char::is_numeric);
    let shown = if name.chars().all(is_name) && !mixed {
        &name
    } else {
        "named here"
    };
    match std::env::var(&name) {
        Ok(value) if value.trim().is_empty() => node.refuse(format!(
            "the variable {shown} is empty; set it to the secret"
        )),
        Ok(value) => Some(value.into()),
        Err(_) => node.refuse(format!(
            "the variable {shown} is not set; set it to the secret"
        )),
    }
}
