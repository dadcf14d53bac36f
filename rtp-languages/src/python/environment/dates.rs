//! Which packages and which Python go with the date of a commit.

use jiff::civil::{Date, date};

/// The limit on packages for a commit of this day: the first of the next month, so that a month's commits share an
/// environment, and no earlier than wheels for Python 3.8.
pub(super) fn package_limit(day: Date) -> Date {
    day.last_of_month().tomorrow().unwrap_or(day).max(date(2019, 11, 1))
}

/// The minor version of the newest Python 3 that had been out for a year, 8 at least.
pub(super) fn settled_python(day: Date) -> i16 {
    // From 3.8 in 2019 on, there has been a release each October.
    (day.year() - i16::from(day.month() < 11) - 2012).max(8)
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
            let found = package_limit(day.parse().unwrap());
            assert_eq!((found.to_string().as_str(), settled_python(found)), (limit, minor));
        }
    }
}
