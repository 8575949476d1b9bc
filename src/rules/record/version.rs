//! The versions that order a record's events.

use std::cmp::Ordering;

use jiff::Timestamp;

const MAX_LENGTH: usize = 128;

/// A decimal number or an instant, kept as the sender wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version(String);

impl Version {
    /// Parses a number or an instant. Anything else is `None`, such as a time without its zone.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let text = str::from_utf8(bytes)
            .ok()
            .filter(|text| text.len() <= MAX_LENGTH)?
            .trim();
        (Decimal::read(text).is_some() || instant(text).is_some()).then(|| Self(text.into()))
    }

    /// A version as `as_str` gave it, coming back from the store.
    pub fn verbatim(text: String) -> Self {
        Self(text)
    }

    /// Compares without rounding. A number and an instant have no order.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (Decimal::read(&self.0), Decimal::read(&other.0)) {
            (Some(a), Some(b)) => Some(a.compare(&b)),
            _ => Some(instant(&self.0)?.cmp(&instant(&other.0)?)),
        }
    }

    pub fn is_older_than(&self, other: &Self) -> bool {
        self.compare(other) == Some(Ordering::Less)
    }

    /// Text that sorts as versions compare, with numbers before instants. It has no spaces.
    pub(super) fn sortable(&self) -> Option<String> {
        if let Some(number) = Decimal::read(&self.0) {
            return Some(number.sortable());
        }
        let nanoseconds = instant(&self.0)?.as_nanosecond() - Timestamp::MIN.as_nanosecond();
        Some(format!("4{nanoseconds:018x}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn instant(text: &str) -> Option<Timestamp> {
    text.parse().ok()
}

/// The number sign × 0.digits × 10^exponent, with no zero at either end of the digits.
struct Decimal {
    sign: i8,
    exponent: i64,
    digits: String,
}

impl Decimal {
    fn read(text: &str) -> Option<Self> {
        let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let written = [whole, fraction].concat();
        if whole.is_empty() || !written.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let significant = written.trim_start_matches('0');
        let exponent = i64::from(exponent.parse::<i32>().ok()?) + significant.len() as i64
            - fraction.len() as i64;
        let digits = significant.trim_end_matches('0').to_owned();
        Some(Self {
            sign: if digits.is_empty() { 0 } else { sign },
            exponent,
            digits,
        })
    }

    /// The sign, the exponent and the digits. A negative number has the last two reversed, and an
    /// ending that sorts after any digit.
    fn sortable(&self) -> String {
        let exponent = self.exponent.abs_diff(i64::MIN);
        match self.sign {
            0 => "2".into(),
            1 => format!("3{exponent:016x}{}", self.digits),
            _ => {
                let reversed = |digit| char::from(b'9' - digit + b'0');
                let digits: String = self.digits.bytes().map(reversed).collect();
                format!("1{:016x}{digits}z", !exponent)
            }
        }
    }

    fn compare(&self, other: &Self) -> Ordering {
        let size = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        self.sign.cmp(&other.sign).then(match self.sign {
            0 => Ordering::Equal,
            1 => size,
            _ => size.reverse(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(a: &str, b: &str) -> Option<Ordering> {
        let (a, b) = (Version::read(a.as_bytes())?, Version::read(b.as_bytes())?);
        let order = a.compare(&b)?;
        assert_eq!(a.sortable().cmp(&b.sortable()), order, "{a:?} {b:?}");
        Some(order)
    }

    #[test]
    fn numbers_and_instants_compare_exactly() {
        let numbers = [
            "-10",
            "-9.5",
            "0",
            "0.05",
            "0.5",
            "9",
            "10",
            "9007199254740992",
            "9007199254740993",
            "1e30",
        ];
        let instants = [
            "2026-01-01T12:00:00+02:00",
            "2026-01-01T10:00:00.000000001Z",
            "2026-01-01 06:00:00-05:00",
        ];
        for pair in numbers.windows(2).chain(instants.windows(2)) {
            assert_eq!(compare(pair[0], pair[1]), Some(Ordering::Less), "{pair:?}");
        }
        for (a, b) in [
            ("1.50", "15e-1"),
            ("-0", "0.00"),
            ("007", "7"),
            (instants[0], "2026-01-01T10:00:00Z"),
        ] {
            assert_eq!(compare(a, b), Some(Ordering::Equal), "{a} {b}");
        }
    }

    #[test]
    fn anything_else_has_no_order() {
        for other in [
            "",
            "v2",
            "1.2.3",
            "1e",
            "-",
            "2026-01-01T10:00:00",
            "2026-01-01T10:00:00Z",
        ] {
            assert_eq!(compare("1", other), None, "{other}");
        }
    }

    #[test]
    fn decimals_agree_with_integers() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let [(a, p), (b, q)] = [(); 2].map(|()| (rng.i64(-200..200), rng.u32(..4)));
            let expected = (a * 10_i64.pow(p)).cmp(&(b * 10_i64.pow(q)));
            assert_eq!(
                compare(&format!("{a}e{p}"), &format!("{b}.0E+{q}")),
                Some(expected)
            );
        }
    }
}
