//! APFD and its relatives: how soon an order of tests finds each fault of a case.

use std::time::Duration;

use crate::{Case, Error, Result};

/// A figure that is taken for each fault and then averaged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Metric {
    /// Macro-APFD: the share of the tests that come after the first failure, which itself counts half.
    Apfd,
    /// The same share of the suite's running time.
    Apfdc,
    /// APFD with every failing test counted as a fault of its own.
    MicroApfd,
    /// Whether the first test fails.
    FirstFails,
    /// Whether one of the first ten fails.
    WithinTen,
    /// Seconds until the first failing test has finished, the time to rank included.
    TimeToFailure,
}

impl Metric {
    pub(crate) const ALL: [Self; 6] =
        [Self::Apfd, Self::Apfdc, Self::MicroApfd, Self::FirstFails, Self::WithinTen, Self::TimeToFailure];

    /// Its name in JSON.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Apfd => "apfd",
            Self::Apfdc => "apfdc",
            Self::MicroApfd => "micro",
            Self::FirstFails => "top1",
            Self::WithinTen => "top10",
            Self::TimeToFailure => "seconds_to_failure",
        }
    }

    /// Its heading in a table.
    pub fn label(self) -> &'static str {
        match self {
            Self::Apfd => "APFD",
            Self::Apfdc => "APFDc",
            Self::MicroApfd => "micro-APFD",
            Self::FirstFails => "first fails",
            Self::WithinTen => "within 10",
            Self::TimeToFailure => "time to failure",
        }
    }
}

/// How soon one order found one fault.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Detection {
    rank: usize,
    test: usize,
    apfd: f64,
    apfdc: f64,
    micro: f64,
    seconds: f64,
}

impl Detection {
    /// The place of the first failing test, counted from 1.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// That test, as an index into [`Case::tests`].
    pub fn test(&self) -> usize {
        self.test
    }

    /// This fault's figure. A yes is 1 and a no is 0.
    pub fn value(&self, metric: Metric) -> f64 {
        match metric {
            Metric::Apfd => self.apfd,
            Metric::Apfdc => self.apfdc,
            Metric::MicroApfd => self.micro,
            Metric::FirstFails => f64::from(self.rank == 1),
            Metric::WithinTen => f64::from(self.rank <= 10),
            Metric::TimeToFailure => self.seconds,
        }
    }
}

/// Measures an order against each of [`Case::detected`].
///
/// `order` holds indices into [`Case::tests`], and `ranking` is how long it took to find.
///
/// # Errors
///
/// If `order` does not hold each test exactly once, or the case contradicts itself.
pub fn measure(case: &Case, order: &[usize], ranking: Duration) -> Result<Vec<Detection>> {
    let invalid = |problem| Error::InvalidCase { commit: case.commit().to_owned(), problem };
    case.check().map_err(invalid)?;
    let ms = case.milliseconds();
    let places = places(order, ms.len())
        .ok_or_else(|| invalid(format!("the order does not hold each of the {} tests once", ms.len())))?;
    let mut total = 0.0;
    let finished: Vec<f64> = order
        .iter()
        .map(|&test| {
            total += ms[test];
            total
        })
        .collect();
    let share_after = |place: f64| 1.0 - (place + 0.5) / order.len() as f64;

    let detections = case.faults().iter().filter_map(|fault| {
        let failing = || fault.failed().iter().map(|&test| places[test]);
        let first = failing().min()?;
        let test = order[first];
        let apfd = share_after(first as f64);
        Some(Detection {
            rank: first + 1,
            test,
            apfd,
            // Tests that all take no time take the same time, and then the two measures are one.
            apfdc: if total > 0.0 { 1.0 - (finished[first] - ms[test] / 2.0) / total } else { apfd },
            micro: share_after(failing().sum::<usize>() as f64 / fault.failed().len() as f64),
            seconds: ranking.as_secs_f64() + finished[first] / 1000.0,
        })
    });
    Ok(detections.collect())
}

/// The inverse of `order`, if that is a permutation of `0..count`.
fn places(order: &[usize], count: usize) -> Option<Vec<usize>> {
    let mut places = vec![None; count];
    for (place, &test) in order.iter().enumerate() {
        if places.get_mut(test)?.replace(place).is_some() {
            return None;
        }
    }
    places.into_iter().collect()
}

/// The middle value, or the mean of the middle two; 0 for no values.
pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => 0.0,
        count => f64::midpoint(values[(count - 1) / 2], values[count / 2]),
    }
}

/// The mean; 0 for no values.
pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0_usize), |(sum, count), value| (sum + value, count + 1));
    sum / count.max(1) as f64
}
