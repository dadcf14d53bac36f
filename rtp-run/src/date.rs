//! Calendar days, as far as choosing packages needs them.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// A day, written `2021-06-01`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date {
    year: u16,
    month: u8,
    day: u8,
}

impl Date {
    pub(crate) const fn first_of(year: u16, month: u8) -> Self {
        Self { year, month, day: 1 }
    }

    /// The limit on packages for a commit of this day: the first of the next month, so that a
    /// month's commits share an environment, and no earlier than wheels for Python 3.8.
    pub fn package_limit(self) -> Self {
        let next = match self.month {
            12 => Self::first_of(self.year + 1, 1),
            month => Self::first_of(self.year, month + 1),
        };
        next.max(Self::first_of(2019, 11))
    }

    /// The minor version of the newest Python 3 that had been out for a year, 8 at least.
    pub(crate) fn settled_python(self) -> u16 {
        // From 3.8 in 2019 on, there has been a release each October.
        let year = self.year.saturating_sub(u16::from(self.month < 11));
        year.saturating_sub(2012).max(8)
    }

    /// The start of the day in UTC; uv would read a bare date in the local time zone.
    pub(crate) fn timestamp(self) -> String {
        format!("{self}T00:00:00Z")
    }
}

impl FromStr for Date {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parsed = text.parse::<toml::value::Datetime>().ok();
        match parsed.filter(|parsed| parsed.time.is_none()).and_then(|parsed| parsed.date) {
            Some(toml::value::Date { year, month, day }) => Ok(Self { year, month, day }),
            None => Err(Error::Date(text.to_owned())),
        }
    }
}

impl fmt::Display for Date {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:04}-{:02}-{:02}", self.year, self.month, self.day)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_gets_the_packages_of_the_next_month_and_a_settled_python() {
        for (day, limit, minor) in [
            ("2017-01-03", "2019-11-01", 8),
            ("2021-09-30", "2021-10-01", 8),
            ("2021-12-31", "2022-01-01", 9),
            ("2024-11-01", "2024-12-01", 12),
        ] {
            let found = day.parse::<Date>().unwrap().package_limit();
            assert_eq!((found.to_string().as_str(), found.settled_python()), (limit, minor));
        }
    }

    #[test]
    fn only_real_days_parse() {
        for text in ["", "2021", "2021-13-01", "2021-02-30", "2021-06-01T10:00:00Z", "June"] {
            assert!(text.parse::<Date>().is_err(), "{text}");
        }
    }
}
