//! Lengths of time and dates, as people write them in options.

use std::time::Duration;

/// Reads a time above zero: `500ms`, `2.5s`, `1m30s`, or a bare number of seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let time = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    time.filter(|time| !time.is_zero()).ok_or_else(|| "expected a time above 0, such as 500ms, 10s or 1m30s".to_owned())
}

pub fn date(text: &str) -> Result<rtp::process::Date, &'static str> {
    text.parse().map_err(|_| "it is not a date of the form 2021-06-01")
}
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_fractions_and_bare_seconds_are_read() {
        let times = [("500ms", 500), ("10s", 10_000), ("1m30s", 90_000), ("1m 30s", 90_000), ("2.5s", 2500)];
        for (text, milliseconds) in times.into_iter().chain([("1.5m", 90_000), ("2", 2000), (".25", 250)]) {
            assert_eq!(duration(text), Ok(Duration::from_millis(milliseconds)), "{text}");
        }
    }

    #[test]
    fn anything_else_is_refused_with_examples() {
        for text in ["", "0", "0s", "-1", "-1s", "nan", "inf", "1e99", "soon", "10 parsecs", "s"] {
            assert!(duration(text).unwrap_err().contains("1m30s"), "{text}");
        }
    }
}
