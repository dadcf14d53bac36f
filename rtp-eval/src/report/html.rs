//! The report as one page. The template escapes every value; only the plots and the style sheet go in as they are.

use std::cmp::Reverse;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::profile::Profile;
use super::{Group, Report, Trial, cells, plots};
use crate::bootstrap::RESAMPLES;
use crate::{Estimate, Metric};

/// How many of the faults that were found latest are listed for each dataset.
const LATEST: usize = 10;

impl Report {
    /// One page with tables and plots, which loads nothing and runs no script.
    pub fn to_html(&self) -> String {
        render(self)
    }
}

fn render(report: &Report) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "How soon a test fails" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "How soon a test fails" }
                p {
                    "Each scorer ordered the tests for real changes, and was judged by where the first failing test came. "
                    "An APFD near 1 means at once, and 0.5 means halfway through the suite. "
                    "Small figures are 95% intervals from " (RESAMPLES) " resamples of the commits."
                }
                h2 { "Table 1: the data" }
                p { "Only faults that some test detects count, and only commits that have one. Figures that are not counts or medians are means." }
                (datasets(report))
                h2 { "Table 2: macro-APFD" }
                (apfd(report))
                h2 { "Faults found, and the spread of micro-APFD" }
                p { "A curve that rises sooner is better. A violin shows how early all the failing tests of a fault came, and its bar is the median." }
                @for (group, trials) in report.datasets() { (figures(group, trials)) }
                h2 { "Every measure" }
                p { "Time to failure includes the time to rank. Differences are paired by fault, and starred where their interval, from 10 or more commits, excludes zero." }
                @for group in &report.groups { (measures(group)) }
                h2 { "The faults that " (report.scorers[0]) " finds latest" }
                @for (group, trials) in report.datasets() { (latest(group, trials)) }
            }
        }
    };
    page.into_string()
}

fn table(headings: Markup, rows: Markup) -> Markup {
    html! { div.scroll { table { thead { tr { (headings) } } tbody { (rows) } } } }
}

fn labelled(scorer: usize, name: &str) -> Markup {
    html! { span.swatch style={ "background:" (plots::css_colour(scorer)) } {} (name) }
}

fn figure(metric: Metric, estimate: Estimate) -> Markup {
    html! { (cells::value(metric, estimate.value())) " " small { (cells::interval(metric, estimate, cells::value)) } }
}

fn datasets(report: &Report) -> Markup {
    let headings = html! { th { "dataset" } @for heading in Profile::HEADINGS { th { (heading) } } };
    let rows = html! {
        @for (group, trials) in report.datasets() {
            tr { th { (group.title()) } @for cell in Profile::of(trials).cells() { td { (cell) } } }
        }
    };
    table(headings, rows)
}

fn apfd(report: &Report) -> Markup {
    let column = |group: &Group| (0..report.scorers.len()).map(|scorer| group.figure(scorer, Metric::Apfd)).collect();
    let columns: Vec<Vec<Estimate>> = report.groups.iter().map(column).collect();
    let headings = html! { th { "scorer" } @for group in &report.groups { th { (group.title()) } } };
    let rows = html! {
        @for (scorer, name) in report.scorers.iter().enumerate() {
            tr {
                th { (labelled(scorer, name)) }
                @for column in &columns {
                    @let best = column.iter().all(|other| other.value() <= column[scorer].value());
                    td.best[best] { (figure(Metric::Apfd, column[scorer])) }
                }
            }
        }
    };
    table(headings, rows)
}

fn figures(group: &Group, trials: &[Trial]) -> Markup {
    let drawn = [
        ("Faults found by the share of the tests run", plots::curves_by_share(trials, group.scorers.len())),
        ("Faults found by the number of tests run", plots::curves_by_count(trials, group.scorers.len())),
        ("The spread of micro-APFD for each scorer", plots::violins(trials, group.scorers.len())),
    ];
    html! {
        h3 { (group.title()) }
        ul.legend {
            @for (scorer, name) in group.scorers.iter().enumerate() {
                @let apfd = group.figure(scorer, Metric::Apfd).value();
                li { (labelled(scorer, name)) " " small { "APFD " (cells::value(Metric::Apfd, apfd)) } }
            }
        }
        div.plots {
            @for (description, svg) in drawn {
                @if let Some(svg) = svg {
                    div role="img" aria-label=(description) { (PreEscaped(svg)) }
                } @else {
                    p { (description) ": this plot could not be drawn." }
                }
            }
        }
    }
}

fn measures(group: &Group) -> Markup {
    let headings = html! {
        th { "scorer" }
        @for metric in Metric::ALL { th { (metric.label()) } }
        th { "ranking" }
        th { "median rank" }
    };
    let rows = html! {
        @for (scorer, name) in group.scorers.iter().enumerate() {
            tr {
                th { (labelled(scorer, name)) }
                @for metric in Metric::ALL { td { (figure(metric, group.figure(scorer, metric))) } }
                td { (cells::seconds(group.ranking_seconds(scorer))) }
                td { (cells::rank(group.median_rank(scorer))) }
            }
        }
        @for (other, name) in group.scorers.iter().enumerate().skip(1) {
            tr {
                th { (group.scorers[0]) " − " (name) }
                @for metric in Metric::ALL {
                    @let lead = group.paired_difference(0, other, metric);
                    td { (cells::starred(metric, lead)) " " small { (cells::interval(metric, lead, cells::signed)) } }
                }
                td colspan="2" {}
            }
        }
    };
    html! { h3 { (group.title()) " " small { (group.size()) } } (table(headings, rows)) }
}

fn latest(group: &Group, trials: &[Trial]) -> Markup {
    let mut faults: Vec<_> = trials
        .iter()
        .flat_map(|trial| {
            trial.case.detected().zip(&trial.attempts[0].detections).map(|(fault, found)| (&trial.case, fault, found))
        })
        .collect();
    faults.sort_by_key(|(_, _, found)| Reverse(found.rank()));
    // Several strings on one line would fill the list with rows that read the same.
    faults.dedup_by_key(|(case, fault, found)| {
        (case.commit(), fault.site().map(|site| (site.file(), site.line())), found.test())
    });
    let headings = html! { th { "commit" } th { "rank" } th.words { "fault" } th.words { "first test to fail" } };
    let rows = html! {
        @for (case, fault, found) in faults.into_iter().take(LATEST) {
            tr {
                th { code { (case.commit().get(..10).unwrap_or(case.commit())) } }
                td { (found.rank()) " of " (case.tests().len()) }
                td.words {
                    @if let Some(site) = fault.site() {
                        code { (site.file()) ":" (site.line()) } ": " (fault.operator()) " becomes " code { (site.replacement()) }
                    } @else {
                        (fault.operator()) " " code { (case.files().join(", ")) }
                    }
                }
                td.words { code { (case.tests()[found.test()]) } }
            }
        }
    };
    html! { details open { summary { (group.title()) } (table(headings, rows)) } }
}
