//! A ranking as text for a reader.

use clap::builder::styling::Style;
use rtp::{Change, Ranked};
use unicode_width::UnicodeWidthStr;

use crate::output::{styled, visible};

/// One very long name overflows its own row instead of widening them all.
const MAX_COLUMN: usize = 64;

/// The test's name and where it is. The file is shown once, unless the test was inherited from another.
fn name_and_place(entry: &Ranked) -> (&str, String) {
    let Some(test) = entry.test() else { return (entry.id(), "-".to_owned()) };
    let name = entry.id().strip_prefix(test.path()).and_then(|rest| rest.strip_prefix("::"));
    (name.unwrap_or(entry.id()), format!("{}:{}", test.path(), test.lines().start()))
}

/// The weightiest reason, and the next that does not begin with the same word and so say much the same.
fn main_reasons(entry: &Ranked) -> String {
    let Some((first, rest)) = entry.reasons().split_first() else { return String::new() };
    let second = rest.iter().find(|reason| reason.split(' ').next() != first.split(' ').next());
    second.map_or_else(|| first.clone(), |second| format!("{first}; {second}"))
}

pub fn plain(entries: &[Ranked]) -> String {
    if entries.is_empty() {
        return String::new();
    }
    let mut rows = vec![["#", "test", "place", "why"].map(str::to_owned)];
    for (rank, entry) in (1..).zip(entries) {
        let (name, place) = name_and_place(entry);
        let why = main_reasons(entry);
        rows.push([&format!("{rank}"), name, &place, &why].map(|cell| visible(cell).into_owned()));
    }
    let widths = [0, 1, 2].map(|column| {
        rows.iter().map(|row| row[column].width()).filter(|width| *width <= MAX_COLUMN).max().unwrap_or(0)
    });
    let (bold, dim) = (styled(Style::new().bold()), styled(Style::new().dimmed()));
    let mut text = String::new();
    for (at, row @ [rank, name, place, why]) in rows.iter().enumerate() {
        let [before_rank, after_name, after_place] =
            [0, 1, 2].map(|column| " ".repeat(widths[column].saturating_sub(row[column].width())));
        let line = match at {
            0 => format!("{bold}{before_rank}{rank}  {name}{after_name}  {place}{after_place}  {why}{bold:#}"),
            _ => format!("{before_rank}{rank}  {name}{after_name}  {dim}{place}{dim:#}{after_place}  {why}"),
        };
        text.extend([line.trim_end(), "\n"]);
    }
    text
}

pub fn explained(change: &Change, entries: &[Ranked]) -> String {
    let (bold, dim) = (styled(Style::new().bold()), styled(Style::new().dimmed()));
    let mut text = String::new();
    for chunk in change.chunks() {
        text += &format!("{bold}{}:{}{bold:#}\n", visible(chunk.path()), chunk.new_lines().start);
        text.extend(
            chunk
                .text()
                .lines()
                .skip(1)
                .map(|line| format!("    {}", visible(&line.replace('\t', "    "))).trim_end().to_owned() + "\n"),
        );
        text.push('\n');
    }
    for (rank, entry) in (1..).zip(entries) {
        let score = entry.score().map_or("no score".to_owned(), |score| format!("score {score:.2}"));
        text += &format!(
            "{bold}{rank}. {}{bold:#}  {dim}{}, {score}{dim:#}\n",
            visible(entry.id()),
            visible(&name_and_place(entry).1)
        );
        text.extend(entry.reasons().iter().map(|reason| format!("    {}\n", visible(reason))));
    }
    text
}
