//! Prints mutants and what became of them.

use clap::builder::styling::{AnsiColor, Style};
use rtp::mutate::{Findings, Mutant, Outcome};

use crate::change::count;
use crate::output::{self, styled, visible};

/// How many of the tests that were left out are named.
const NAMED: usize = 20;
/// How many of the tests that ran a surviving or untested mutant are named.
const NAMED_FOR_A_MUTANT: usize = 5;

pub fn list(mutants: &[Mutant]) -> String {
    mutants.iter().map(|mutant| with_diff(mutant, "") + "\n").collect()
}

/// Every mutant that no failing test killed, then the totals.
pub fn describe(findings: &Findings) -> String {
    let mut text = String::new();
    for verdict in findings.verdicts() {
        let (mutant, detail) = (verdict.mutant(), verdict.detail());
        text += &match verdict.outcome() {
            Outcome::Killed => continue,
            Outcome::Survived if verdict.tests().is_empty() => {
                with_diff(mutant, " survived: no passing test reaches it")
            }
            Outcome::Survived => with_diff(mutant, &format!(" survived {}", count(verdict.tests_run(), "test"))),
            Outcome::Untested => with_diff(mutant, &format!(" is untested: {detail}")),
            Outcome::TimedOut => heading(mutant, &format!(" {detail}")),
            Outcome::NotCompiled => heading(mutant, &format!(" does not compile: {detail}")),
            _ => heading(mutant, &format!(" crashed: {detail}")),
        };
        if matches!(verdict.outcome(), Outcome::Survived | Outcome::Untested) {
            text += &passed(verdict.tests());
        }
        text += "\n";
    }
    let [killed, survived, timed_out, crashed, untested] =
        [Outcome::Killed, Outcome::Survived, Outcome::TimedOut, Outcome::Crashed, Outcome::Untested]
            .map(|one| findings.count(one));
    let total = count(findings.verdicts().len(), "mutant");
    text += &format!("{total}: {killed} killed, {survived} survived, {timed_out} timed out, {crashed} crashed");
    if untested > 0 {
        text += &format!(", {untested} untested");
    }
    if let not_compiled @ 1.. = findings.count(Outcome::NotCompiled) {
        text += &format!(", {not_compiled} did not compile");
    }
    text + "\n"
}

/// The first of the tests that ran with a mutant and did not notice it.
fn passed(tests: &[String]) -> String {
    let mut text: String = tests.iter().take(NAMED_FOR_A_MUTANT).map(|id| format!("  ran {}\n", visible(id))).collect();
    if tests.len() > NAMED_FOR_A_MUTANT {
        text += &format!("  and {} more, which the report names\n", tests.len() - NAMED_FOR_A_MUTANT);
    }
    text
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
    text
}

pub fn warn_of_left_out(findings: &Findings) {
    let (skipped, tests): (Vec<_>, Vec<_>) = findings.left_out().iter().partition(|test| test.reason() == "skipped");
    if !skipped.is_empty() {
        output::note(format!("left out {} that the runner skipped or expected to fail", count(skipped.len(), "test")));
    }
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
