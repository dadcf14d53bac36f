//! The flags that shape the output: `--tests`, `--top`, `--format`, `--explain` and `--scorer`.

use crate::support::{FILE_ORDER, LEVY, Project};

#[test]
fn the_table_shows_rank_test_place_and_why() {
    insta::assert_snapshot!(Project::edited().rank("--scorer bm25").ok().stdout, @r"
    #  test        place                 why
    1  test_levy   tests/test_tax.py:4   mentions amount, levy
    2  test_empty  tests/test_cart.py:4
    3  test_total  tests/test_cart.py:8
    ");
}

#[test]
fn explain_names_the_terms() {
    let stdout = Project::edited().rank("--scorer bm25 --explain --top 1").ok().stdout;
    assert!(stdout.contains("amount"), "{stdout}");
}

#[test]
fn ids_are_all_that_stdout_holds() {
    let run = Project::edited().rank("--format ids --explain --scorer file-order").ok();
    assert_eq!(run.stdout, FILE_ORDER.join("\n") + "\n");
}

#[test]
fn json_carries_a_version() {
    let json = Project::edited().rank("--format json").json();
    assert_eq!((&json["version"], &json["tests"][0]["id"]), (&1.into(), &LEVY.into()));
}

#[test]
fn top_cuts_the_ranking() {
    let project = Project::edited();
    assert_eq!(project.ids("--top 1"), [LEVY]);
    assert_eq!(project.ids("--top 99").len(), 3);
    project.rank("--top many").refused("many");
}

#[test]
fn tests_come_back_exactly_and_reordered() {
    let given = [
        "tests/test_cart.py::test_total[a::b] [c]]",
        "tests/test_cart.py::test_total[ é\\n ]",
        "elsewhere.py::test_other",
        "tests/test_tax.py::test_levy[#1]",
    ];
    let project = Project::edited();
    let mut ranked = project.rank_reading("--format ids --tests -", given.join("\n")).ids();
    assert_eq!(ranked[0], given[3]);
    ranked.sort_by_key(|id| given.iter().position(|given| given == id));
    assert_eq!(ranked, given);
    assert_eq!(project.rank_reading("--format ids --tests - --top 1", given.join("\n")).ids(), [given[3]]);
    assert_eq!(project.rank_reading("--format ids --tests - --scorer file-order", given.join("\n")).ids(), given);
}

#[test]
fn an_id_with_no_source_is_ranked_on_its_name() {
    let ids = "gone.py::test_other\ngone.py::test_levy_amount\n";
    for scorer in ["auto", "bm25"] {
        let ranked = Project::edited().rank_reading(&format!("--format ids --tests - --scorer {scorer}"), ids).ids();
        assert_eq!(ranked, ["gone.py::test_levy_amount", "gone.py::test_other"]);
    }
}

#[test]
fn a_list_of_tests_as_an_editor_or_a_shell_saves_it() {
    let project = Project::edited();
    let text = format!("\u{feff}{}\r\n\r\n", FILE_ORDER.join("\r\n"));
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        project.write("../tests.txt", bytes);
        assert_eq!(project.ids("--tests ../tests.txt --scorer file-order"), FILE_ORDER);
    }
}

#[test]
fn no_tests_give_no_output() {
    assert_eq!(Project::edited().ids("--tests -"), [""; 0]);
}

#[test]
fn input_that_cannot_be_had_is_named() {
    let project = Project::edited();
    project.rank("--tests absent.txt").refused("absent.txt");
    project.rank("--tests - --diff -").refused("--tests");
    project.rank("--repo absent").refused("absent");
    project.rank("--format yaml").refused("yaml");
}

#[test]
fn every_scorer_keeps_every_test_and_repeats_itself() {
    let project = Project::edited();
    for scorer in ["auto", "bm25", "coverage", "fastest", "random", "file-order"] {
        let mut ids = project.ids(&format!("--scorer {scorer}"));
        assert_eq!(project.ids(&format!("--scorer {scorer}")), ids, "{scorer}");
        ids.sort();
        assert_eq!(ids, FILE_ORDER, "{scorer}");
    }
}

#[test]
fn an_unknown_scorer_is_named_beside_the_known_ones() {
    Project::edited().rank("--scorer bm26").refused("bm26").saying("bm25");
}
