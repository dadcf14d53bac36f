//! The report on recorded runs, as text, Markdown, JSON and a page.

use jiff::Timestamp;
use maud::{DOCTYPE, PreEscaped, html};
use rtp::trace::{AffectedRun, RunsReport};
use unicode_width::UnicodeWidthStr;

use crate::change::count;
use crate::output::visible;

const FORMAT_VERSION: u32 = 1;
/// A list of tests is cut after this many.
const MOST_ROWS: usize = 50;
const STYLE: &str = ":root { color-scheme: light dark; }
body { margin: 2rem auto; padding: 0 1rem; max-width: 60rem; font: 15px/1.5 system-ui, sans-serif; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .6rem; border-bottom: 1px solid #8886; text-align: right; }
th:first-child, td:first-child { text-align: left; overflow-wrap: anywhere; }";

struct Section {
    title: &'static str,
    sentence: String,
    headings: &'static [&'static str],
    rows: Vec<Vec<String>>,
}

impl Section {
    fn of_tests(title: &'static str, mut sentence: String, ids: &[&String]) -> Self {
        if ids.len() > MOST_ROWS {
            sentence += &format!(" The first {MOST_ROWS} are listed, and `--format json` has all.");
        }
        let rows = ids.iter().take(MOST_ROWS).map(|id| vec![visible(id).into_owned()]).collect();
        Self { title, sentence, headings: &["test"], rows }
    }

    /// Whether the first column holds the user's own text.
    fn names_tests(&self) -> bool {
        self.headings[0] == "test"
    }
}

/// The latest runs, each with the time that it and all earlier ones have saved.
fn affected_runs(runs: &[AffectedRun]) -> Section {
    let (mut rows, mut saved) = (Vec::new(), 0.0);
    for AffectedRun { run, seconds_saved } in runs {
        saved += seconds_saved;
        let ended = Timestamp::from_millisecond(run.ended_at.cast_signed()).unwrap_or_default();
        let mut causes = Vec::from_iter(&run.causes);
        causes.sort_by_key(|(_, tests)| std::cmp::Reverse(**tests));
        let causes = Vec::from_iter(causes.iter().map(|(kind, tests)| format!("{} ({tests})", visible(kind))));
        let causes =
            if causes.is_empty() && run.ran > 0 { "every test was asked for".into() } else { causes.join(", ") };
        let counts = [run.ran, run.failed, run.carried].map(|number| number.to_string());
        let times = [run.seconds, *seconds_saved, saved].map(|seconds| format!("{seconds:.1}"));
        rows.push([&[ended.strftime("%F %R").to_string()][..], &counts, &times, &[causes]].concat());
    }
    let taken: f64 = runs.iter().map(|it| it.run.seconds).sum();
    Section {
        title: "Runs with --affected",
        sentence: format!(
            "{} took {taken:.1} s with start-up, and saved about {saved:.1} s.",
            count(runs.len(), "run")
        ),
        headings: &["ended (UTC)", "ran", "failed", "carried over", "seconds", "saved", "saved so far", "affected by"],
        rows: rows.into_iter().rev().take(MOST_ROWS).collect(),
    }
}

fn sections(report: &RunsReport) -> Vec<Section> {
    let observed = report.observed.iter().map(|sum| {
        let share = if sum.seconds > 0.0 { 100.0 * sum.seconds_saved / sum.seconds } else { 0.0 };
        let counts = [sum.changes, sum.ran_everything, sum.failing, sum.caught, sum.failing - sum.caught];
        let saved = format!("{:.1} of {:.1} s ({share:.0}%)", sum.seconds_saved, sum.seconds);
        [sum.confidence.to_string()].into_iter().chain(counts.map(|number| number.to_string())).chain([saved]).collect()
    });
    let mut sections = vec![Section {
        title: "Observed runs",
        sentence: match report.observed.is_empty() {
            true => "None yet. Run `rtp test --observe` to see what a subset would save and miss.",
            false => "Every test ran. This is what running only the subset would have done.",
        }
        .to_owned(),
        headings: &["confidence", "changes", "needed every test", "failing", "caught", "missed", "time saved"],
        rows: observed.collect(),
    }];
    if !report.affected_runs.is_empty() {
        sections.insert(0, affected_runs(&report.affected_runs));
    }
    let missed = Vec::from_iter(report.observed.iter().flat_map(|sum| &sum.missed));
    if !missed.is_empty() {
        let sentence = "These failed for a change whose subset passed.".to_owned();
        sections.push(Section::of_tests("Missed failures", sentence, &missed));
    }
    let slowest =
        report.slowest.iter().map(|test| vec![visible(&test.id).into_owned(), format!("{:.3}", test.seconds)]);
    sections.push(Section {
        title: "Slowest tests",
        sentence: format!("{} took {:.1} s in all.", count(report.tests, "recorded test"), report.seconds),
        headings: &["test", "seconds"],
        rows: slowest.collect(),
    });
    let sentence = format!("{} both passed and failed on the same code.", count(report.flaky.len(), "test"));
    sections.push(Section::of_tests("Flaky tests", sentence, &Vec::from_iter(&report.flaky)));
    sections
}

pub fn text(report: &RunsReport) -> String {
    let section = |Section { title, sentence, headings, mut rows }| {
        let mut text = format!("{title}\n{sentence}\n");
        if headings.len() > 1 && !rows.is_empty() {
            rows.insert(0, headings.iter().map(|heading| heading.to_string()).collect());
        }
        let widths =
            Vec::from_iter((0..headings.len()).map(|at| rows.iter().map(|row| row[at].width()).max().unwrap_or(0)));
        for row in rows {
            let cells = row.iter().zip(&widths).enumerate().map(|(at, (cell, width))| {
                let padding = " ".repeat(width - cell.width());
                if at == 0 { format!("  {cell}{padding}") } else { format!("  {padding}{cell}") }
            });
            text += String::from_iter(cells).trim_end();
            text.push('\n');
        }
        text
    };
    Vec::from_iter(sections(report).into_iter().map(section)).join("\n")
}

pub fn markdown(report: &RunsReport) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let section = |section: Section| {
        let mut text = format!("### {}\n\n{}\n", section.title, section.sentence);
        if !section.rows.is_empty() {
            text += &format!(
                "\n| {} |\n|---|{}\n",
                section.headings.join(" | "),
                "--:|".repeat(section.headings.len() - 1)
            );
        }
        for mut row in section.rows.clone() {
            if section.names_tests() {
                row[0] = code_span(&row[0]);
            }
            text += &line(row);
        }
        text
    };
    Vec::from_iter(sections(report).into_iter().map(section)).join("\n")
}

/// Text that stays text in a table: no markup, link or mention is read inside a code span.
fn code_span(text: &str) -> String {
    let longest_run = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    format!("{fence} {} {fence}", text.replace('|', "\\|"))
}

pub fn json(report: &RunsReport) -> String {
    let mut document = serde_json::json!(report);
    document["version"] = FORMAT_VERSION.into();
    format!("{document:#}\n")
}

pub fn html(report: &RunsReport) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "rtp: recorded runs" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { "Recorded runs" }
                @for section in sections(report) {
                    h2 { (section.title) }
                    p { (section.sentence.replace('`', "")) }
                    @if !section.rows.is_empty() {
                        table {
                            thead { tr { @for heading in section.headings { th scope="col" { (heading) } } } }
                            tbody { @for row in &section.rows { tr { @for cell in row { td { (cell) } } } } }
                        }
                    }
                }
            }
        }
    };
    page.into_string() + "\n"
}
