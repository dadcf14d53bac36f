//! Notices that a model is stuck in a loop. A small one often is, and would go on for minutes.

/// The most lines that one turn of a loop has.
const MAX_TURN: usize = 8;
/// An answer is stuck once it repeats so many more lines in a row than its question does.
const SPARE_LINES: usize = 12;

/// Tells whether an answer to `question` is stuck. Generated tests repeat themselves too, and may be copied whole.
pub(crate) fn detector(question: &str) -> impl Fn(&str) -> bool + use<> {
    let asked = lines(question);
    let usual = (1..=asked.len()).map(|end| repeated_at_end(&asked[..end])).max().unwrap_or(0);
    move |answer| repeated_at_end(&lines(answer)) >= usual + SPARE_LINES
}

/// The finished lines that are not blank. Their digits are left out, since a loop may count.
fn lines(text: &str) -> Vec<String> {
    let finished = text.split_inclusive('\n').filter(|line| line.ends_with('\n') && !line.trim().is_empty());
    finished.map(|line| line.replace(|letter: char| letter.is_ascii_digit(), "")).collect()
}

/// How many of the last lines are each the same as the line one turn before.
fn repeated_at_end(lines: &[String]) -> usize {
    let backwards = || lines.iter().rev();
    let repeated = |turn| backwards().zip(backwards().skip(turn)).take_while(|(line, earlier)| line == earlier).count();
    (1..=MAX_TURN).map(repeated).max().unwrap_or(0)
}

#[test]
fn a_loop_is_noticed_unless_the_question_has_one_as_long() {
    let counting = |turns| String::from_iter((0..turns).map(|turn| format!("{turn}. Given\n\n{turn}. When\n")));
    let is_stuck = detector("def test_0():\n    assert total([]) == 0\n");
    assert_eq!([6, 7].map(|turns| is_stuck(&format!("Here it is:\n{}half a li", counting(turns)))), [false, true]);
    assert!(!is_stuck(&String::from_iter(('a'..='z').map(|name| format!("assert {name} == 1\n")))));

    let is_stuck = detector(&format!("{}Rename them.", counting(50)));
    assert_eq!([50, 56].map(|turns| is_stuck(&counting(turns).replace("Given", "Made"))), [false, true]);
}
