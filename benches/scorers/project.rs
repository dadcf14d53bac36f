//! A synthetic Python project of any size, with a vocabulary as skewed as that of real code.

const TESTS_PER_FILE: usize = 25;
const FUNCTIONS_PER_FILE: usize = 12;
const SYLLABLES: [&str; 16] =
    ["ba", "cor", "del", "fi", "gan", "hu", "jo", "kel", "lim", "mo", "nar", "pu", "ros", "sta", "tiv", "wa"];

/// Word `n` of 20,000 comes up about `1 / n` of the time.
fn word(random: &mut fastrand::Rng) -> String {
    let rank = 20_000f64.powf(random.f64()) as usize + 16;
    std::iter::successors(Some(rank), |rest| (*rest >= 16).then_some(rest / 16))
        .map(|digit| SYLLABLES[digit % 16])
        .collect()
}

/// Each module followed by its test file, and then the shared files.
pub fn files(tests: usize) -> Vec<(String, String)> {
    let random = &mut fastrand::Rng::with_seed(1);
    let mut files = Vec::new();
    let mut previous: Option<(String, String)> = None;
    for number in 0..tests / TESTS_PER_FILE {
        let module = format!("{}_{number}", word(random));
        let functions: Vec<_> =
            (0..FUNCTIONS_PER_FILE).map(|at| format!("{}_{}{at}", word(random), word(random))).collect();
        let (import, callee) = previous.take().unwrap_or((String::new(), "abs".to_owned()));
        let mut source = import;
        for (at, function) in functions.iter().enumerate() {
            let [a, b, c] = [(); 3].map(|()| word(random));
            let callee = functions[..at].last().filter(|_| at % 4 > 0).unwrap_or(&callee);
            source += &format!(
                "\n\ndef {function}({a}, limit=10):\n    \"\"\"Returns the {b} of a {c}.\"\"\"\n    {b}_{c} = {callee}({a})\n    \
                 if {b}_{c} > limit:\n        raise ValueError(\"{a} is too {c}\")\n    return {b}_{c} + 1\n"
            );
        }
        let mut suite = format!("import pytest\n\nfrom app.{module} import {}\n", functions.join(", "));
        for at in 0..TESTS_PER_FILE {
            let function = &functions[random.usize(..FUNCTIONS_PER_FILE)];
            let [a, b, c, d] = [(); 4].map(|()| word(random));
            suite += &format!(
                "\n\ndef test_{a}_{b}_{at}(client):\n    {c} = client.create(\"{d}\", {b}=True)\n    \
                 {a}_result = {function}({c}.{d})\n    assert {a}_result == {c}.{b} + 1\n    \
                 with pytest.raises(ValueError, match=\"too {d}\"):\n        {function}({c}, limit=0)\n"
            );
        }
        previous = Some((format!("from app.{module} import {}\n", functions[0]), functions[0].clone()));
        files.extend([(format!("app/{module}.py"), source), (format!("tests/test_{module}.py"), suite)]);
    }
    let conftest = "import pytest\n\n\n@pytest.fixture\ndef client():\n    return object()\n";
    // Each module imports the one before it, which is deeper than Python goes unasked.
    let package = "import sys\n\nsys.setrecursionlimit(100_000)\n";
    let shared = [("app/__init__.py", package), ("conftest.py", conftest)];
    files.extend(shared.map(|(path, text)| (path.to_owned(), text.to_owned())));
    files
}

/// A module or test file with one line changed, differently for each `round`.
pub fn edited(text: &str, round: usize) -> String {
    text.replacen("+ 1\n", &format!("+ {}\n", round + 1), 1)
}
