//! Figures as words, so that the terminal and the page round them alike.

use crate::{Estimate, Metric};

/// A figure in its metric's unit.
pub(super) fn value(metric: Metric, value: f64) -> String {
    match metric {
        Metric::Apfd | Metric::Apfdc | Metric::MicroApfd => format!("{value:.3}"),
        Metric::FirstFails | Metric::WithinTen => format!("{:.1}%", value * 100.0),
        Metric::TimeToFailure => seconds(value),
    }
}

/// A difference, which always shows its sign.
pub(super) fn signed(metric: Metric, difference: f64) -> String {
    let sign = if difference < 0.0 { '-' } else { '+' };
    format!("{sign}{}", value(metric, difference.abs()))
}

/// A difference, starred if its interval excludes zero.
pub(super) fn starred(metric: Metric, difference: Estimate) -> String {
    let star = if difference.excludes_zero() { "*" } else { "" };
    format!("{star}{}", signed(metric, difference.value()))
}

pub(super) fn interval(metric: Metric, estimate: Estimate, show: fn(Metric, f64) -> String) -> String {
    estimate
        .interval()
        .map_or_else(String::new, |(low, high)| format!("{} to {}", show(metric, low), show(metric, high)))
}

pub(super) fn seconds(seconds: f64) -> String {
    if seconds < 10.0 { format!("{:.0} ms", seconds * 1000.0) } else { format!("{seconds:.1} s") }
}

pub(super) fn rank(rank: f64) -> String {
    ((rank * 10.0).round() / 10.0).to_string()
}
