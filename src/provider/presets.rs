//! Defaults for known senders, in the language that a user writes under a source.

const PRESETS: &[(&str, &str)] = &[
    ("github", include_str!("presets/github.yaml")),
    ("shopify", include_str!("presets/shopify.yaml")),
    ("stripe", include_str!("presets/stripe.yaml")),
];

/// In alphabetical order.
pub fn names() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().map(|(name, _)| *name)
}

/// The YAML of a preset, named in any letter case.
pub fn text(name: &str) -> Option<&'static str> {
    let mut presets = PRESETS.iter();
    let (_, text) = presets.find(|(known, _)| known.eq_ignore_ascii_case(name))?;
    Some(text)
}
