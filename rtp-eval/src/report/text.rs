//! The report as tables for a terminal.

use super::profile::Profile;
use super::{Group, Report, cells};
use crate::Metric;

impl Report {
    /// Tables for a terminal.
    pub fn to_text(&self) -> String {
        let mut rows = vec![row("dataset", Profile::HEADINGS.map(str::to_owned))];
        rows.extend(self.datasets().map(|(group, trials)| row(&group.title(), Profile::of(trials).cells())));
        let mut text = table(&rows);
        for group in &self.groups {
            text += &format!("\n{}: {}\n{}", group.title(), group.size(), table(&figures(group)));
            text += &table(&subsets(group));
        }
        with_footnote(text)
    }

    /// One table for all faults of single commits, and one for those of branches, whatever their dataset and kind.
    pub fn to_pooled_text(&self) -> String {
        let mut text = String::new();
        for (title, is_single) in [("single commits", true), ("branches", false)] {
            let groups: Vec<_> = self.datasets().filter(|(group, _)| (group.length == 1) == is_single).collect();
            let Some((first, _)) = groups.first() else { continue };
            let trials = groups.iter().flat_map(|(_, trials)| trials.iter().cloned()).collect();
            let pooled = Group { trials: vec![trials], ..Group::clone(first) };
            text += &format!("\n{title}: {}\n{}", pooled.size(), table(&figures(&pooled)));
        }
        with_footnote(text)
    }
}

fn with_footnote(mut text: String) -> String {
    if text.contains('*') {
        text += "\n* The 95% interval of this paired difference, from resampling 10 or more commits, excludes zero.\n";
    }
    text
}

/// A row for each scorer, then one for the lead of the first over each other.
fn figures(group: &Group) -> Vec<Vec<String>> {
    // Only APFD shows its interval, or the table would not fit a terminal.
    let with_interval = |mut row: Vec<String>, interval: String| {
        row.insert(2, interval);
        row
    };
    let headings = Metric::ALL.map(Metric::label).into_iter().chain(["ranking"]).map(str::to_owned);
    let mut rows = vec![with_interval(row("scorer", headings), "95% interval".to_owned())];
    for (scorer, name) in group.scorers.iter().enumerate() {
        let figures = Metric::ALL.map(|metric| (metric, group.figure(scorer, metric)));
        let values = figures.map(|(metric, figure)| cells::value(metric, figure.value()));
        let values = values.into_iter().chain([cells::seconds(group.ranking_seconds(scorer))]);
        rows.push(with_interval(row(name, values), cells::interval(Metric::Apfd, figures[0].1, cells::value)));
    }
    for (other, name) in group.scorers.iter().enumerate().skip(1) {
        let leads = Metric::ALL.map(|metric| (metric, group.paired_difference(0, other, metric)));
        let values = leads.map(|(metric, lead)| cells::starred(metric, lead));
        let name = format!("{} - {name}", group.scorers[0]);
        rows.push(with_interval(row(&name, values), cells::interval(Metric::Apfd, leads[0].1, cells::signed)));
    }
    rows
}

/// A row for each scorer that chooses subsets and each confidence level, under a heading if there is any.
fn subsets(group: &Group) -> Vec<Vec<String>> {
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    let mut rows = Vec::new();
    for (scorer, name) in group.scorers.iter().enumerate() {
        for subset in group.subsets(scorer) {
            let interval = cells::interval(Metric::FirstFails, subset.caught, cells::value);
            let figures = [
                percent(subset.caught.value()),
                interval,
                percent(subset.time.value()),
                percent(subset.ran_everything),
            ];
            rows.push(row(&format!("{name} at {}", subset.confidence), figures));
        }
    }
    if !rows.is_empty() {
        rows.insert(0, row("subset", ["caught", "95% interval", "of the time", "ran everything"].map(str::to_owned)));
    }
    rows
}

fn row(name: &str, cells: impl IntoIterator<Item = String>) -> Vec<String> {
    std::iter::once(name.to_owned()).chain(cells).collect()
}

/// Aligns the first column left and the others right.
fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let mut text = String::new();
    for row in rows {
        for (column, cell) in row.iter().enumerate() {
            let width = width(column);
            text += &if column == 0 { format!("{cell:<width$}") } else { format!("  {cell:>width$}") };
        }
        text.push('\n');
    }
    text
}
