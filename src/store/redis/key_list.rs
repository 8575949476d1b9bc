//! The keys that one script declares.

use super::keys::Partition;

/// Names in one buffer, which a script refers to by their positions. Lua counts those from 1.
pub struct KeyList<'a> {
    names: Vec<u8>,
    ends: Vec<usize>,
    /// The names that calls may share, each with its position.
    shared: Vec<([u8; 2], Partition<'a>, u16)>,
}

impl<'a> KeyList<'a> {
    pub fn for_calls(calls: usize) -> Self {
        Self {
            names: Vec::with_capacity(calls * 112 + 64),
            ends: Vec::with_capacity(calls * 3 + 1),
            shared: Vec::with_capacity((calls * 2).min(32)),
        }
    }

    pub fn count(&self) -> u16 {
        self.ends.len() as u16
    }

    /// Declares the name that `write` appends to the buffer, and returns its position.
    pub fn add(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> u16 {
        write(&mut self.names);
        self.ends.push(self.names.len());
        self.count()
    }

    /// Declares a name once, however many calls use it.
    pub fn share(&mut self, partition: Partition<'a>, ending: [u8; 2]) -> u16 {
        let mut known = self.shared.iter();
        if let Some(&(.., position)) = known.find(|it| it.0 == ending && it.1 == partition) {
            return position;
        }
        let position = self.add(|names| partition.write_name(names, &ending));
        self.shared.push((ending, partition, position));
        position
    }

    pub fn names(&self) -> Vec<&[u8]> {
        let mut start = 0;
        let name = |&end| self.names.get(std::mem::replace(&mut start, end)..end);
        self.ends
            .iter()
            .map(name)
            .map(Option::unwrap_or_default)
            .collect()
    }
}
