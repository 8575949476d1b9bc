use std::path::{Path, PathBuf};

use figment::Figment;
use figment::providers::{Env, Serialized};
use serde_json::{Map, Value};

/// Two underscores, because Kubernetes injects `ONCEGATE_PORT` and its kin.
const PREFIX: &str = "ONCEGATE__";

/// Where settings come from: the file, then variables, then flags.
#[derive(Clone, Debug, Default)]
pub struct Layers {
    pub file: Option<PathBuf>,
    /// By dotted key.
    pub flags: Vec<(String, Value)>,
}

impl Layers {
    pub(super) fn merge(&self) -> Result<Value, String> {
        let file = self
            .file
            .as_deref()
            .map(read_file)
            .transpose()?
            .unwrap_or_default();
        // As text: figment would turn a password of 007 into the number 7.
        let variables = Env::prefixed(PREFIX).split("__");
        let variables = variables
            .iter()
            .map(|(key, text)| (key.to_string(), from_variable(text)));
        let merged = (variables.chain(self.flags.iter().cloned())).fold(
            Figment::from(Serialized::defaults(file)),
            |merged, (key, value)| merged.merge(Serialized::default(&key, value)),
        );
        merged
            .extract()
            .map_err(|error| format!("cannot combine the settings at {}", error.path.join(".")))
    }
}

fn from_variable(text: String) -> Value {
    let structured = text.starts_with(['[', '{']).then(|| parse_yaml(&text).ok());
    structured.flatten().unwrap_or(Value::String(text))
}

fn read_file(path: &Path) -> Result<Map<String, Value>, String> {
    let name = path.display();
    let bytes = std::fs::read(path).map_err(|error| format!("cannot read {name}: {error}"))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    match parse_yaml(&text).map_err(|error| format!("{name} is not valid YAML: {error}"))? {
        Value::Object(settings) => Ok(settings),
        Value::Null => Ok(Map::new()),
        _ => Err(format!(
            "{name} should hold lines such as `listen: 0.0.0.0:8080`"
        )),
    }
}

/// Errors give the line and column but do not quote the line, which may hold a secret.
fn parse_yaml(text: &str) -> Result<Value, serde_saphyr::Error> {
    let options = serde_saphyr::options! { with_snippet: false, strict_booleans: true };
    serde_saphyr::from_str_with_options(text, options)
}
