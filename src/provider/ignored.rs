//! Follows the pointers of `ignore` down a JSON value.

use super::pointer::{Pointer, Segment};

/// What is left of the pointers that lead to one value or into it.
#[derive(Default)]
pub struct Ignored<'p>(Vec<&'p [Segment]>);

impl<'p> Ignored<'p> {
    pub fn new(ignore: &'p [Pointer]) -> Self {
        Self(ignore.iter().map(Pointer::segments).collect())
    }

    /// Whether the whole value is ignored.
    pub fn is_all(&self) -> bool {
        self.0.iter().any(|rest| rest.is_empty())
    }

    pub fn in_member(&self, name: &[u8]) -> Self {
        self.in_child(|segment| segment.name.as_bytes() == name)
    }

    pub fn in_element(&self, index: usize) -> Self {
        self.in_child(|segment| segment.index == Some(index))
    }

    fn in_child(&self, is_child: impl Fn(&Segment) -> bool) -> Self {
        let mut child = Self::default();
        for (segment, rest) in self.0.iter().filter_map(|rest| rest.split_first()) {
            if segment.is_wildcard() || is_child(segment) {
                child.0.push(rest);
            }
        }
        child
    }
}
