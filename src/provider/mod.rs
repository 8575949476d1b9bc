//! Signatures, selectors and keys, as data. Pure: no I/O and no clock.
