//! Prints mutants and what became of them.

use clap::builder::styling::{AnsiColor, Style};
use rtp::mutate::{Findings, Mutant, Outcome};

use crate::change::count;
use crate::output::{self, styled, visible};

/// How many of the tests that were left out are named.
const NAMED: usize = 20;

pub fn list(mutants: &[Mutant]) -> String {
    mutants.iter().map(|mutant| with_diff(mutant, "")).collect()
}

/// Every mutant that no failing test killed, then the totals.
pub fn describe(findings: &Findings) -> String {
    let mut text = String::new();
    for verdict in findings.verdicts() {
        let remark = match verdict.outcome() {
            Outcome::Killed => continue,
            Outcome::Survived if verdict.tests_run() == 0 => " survived: no passing test reaches it".to_owned(),
            Outcome::Survived => format!(" survived {}", count(verdict.tests_run(), "test")),
            Outcome::TimedOut => format!(" {}", verdict.detail()),
            _ => format!(" crashed: {}", verdict.detail()),
        };
        text += &match verdict.outcome() {
            Outcome::Survived => with_diff(verdict.mutant(), &remark),
            _ => heading(verdict.mutant(), &remark) + "\n",
        };
    }
    let [killed, survived, timed_out, crashed] =
        [Outcome::Killed, Outcome::Survived, Outcome::TimedOut, Outcome::Crashed].map(|one| findings.count(one));
    let total = count(findings.verdicts().len(), "mutant");
    text + &format!("{total}: {killed} killed, {survived} survived, {timed_out} timed out, {crashed} crashed\n")
}

fn heading(mutant: &Mutant, remark: &str) -> String {
    let bold = styled(Style::new().bold());
    let (path, line, operator) = (visible(mutant.path()), mutant.line(), mutant.operator());
    format!("{bold}{path}:{line}{bold:#}: `{operator}` mutant{}\n", visible(remark))
}

fn with_diff(mutant: &Mutant, remark: &str) -> String {
    let mut text = heading(mutant, remark);
    for line in mutant.diff().lines() {
        let colour = if line.starts_with('-') { AnsiColor::Red } else { AnsiColor::Green };
        let style = styled(colour.on_default());
        text += &format!("{style}{}{style:#}\n", visible(&line.replace('\t', "    ")));
    }
    text + "\n"
}

pub fn warn_of_left_out(findings: &Findings) {
    let tests: Vec<_> = findings.left_out().iter().filter(|test| test.reason() != "skipped").collect();
    if tests.is_empty() {
        return;
    }
    let mut text = format!("left out {} that did not always pass without a mutant:", count(tests.len(), "test"));
    for test in tests.iter().take(NAMED) {
        text += &format!("\n  {} {}: {}", test.reason(), test.id(), test.message());
    }
    if tests.len() > NAMED {
        text += &format!("\n  and {} more", tests.len() - NAMED);
    }
    output::warn(text);
}
