//! The table, the JSON and the page.

use std::time::Duration;

use rtp_core::FileOrder;
use rtp_eval::{Evaluation, Fault, Kind, Outcome, Report, Site};
use serde_json::{Value, json};

use crate::history::{History, namesake};

fn report() -> Report {
    let history = History::new(4);
    Evaluation::new()
        .with_scorer("namesake", || Ok(namesake()))
        .with_scorer("file-order", || Ok(FileOrder::new()))
        .run(&[history.subject("shop", history.mutants(|number| number))])
        .unwrap()
}

#[test]
fn the_table_has_the_data_each_scorer_and_the_difference() {
    let text = report().to_text();
    let rows: Vec<String> = text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect();
    for start in [
        "shop, mutants 4 20 20 4 2.0 2.0 10.0 ms 5.0%",
        "shop, mutants: 4 faults in 4 commits",
        "namesake 0.975 0.975 to 0.975 0.975 0.975 100.0% 100.0%",
        "file-order 0.900 0.850 to 0.950 0.900 0.900 25.0% 100.0%",
        "namesake - file-order +0.075 +0.025 to +0.125 +0.075 +0.075 +75.0% +0.0%",
    ] {
        assert!(rows.iter().any(|row| row.starts_with(start)), "no {start:?} in\n{text}");
    }
}

#[test]
fn the_json_has_the_figures_and_every_rank() {
    let json: Value = serde_json::from_str(&report().to_json()).unwrap();
    assert_eq!(json["version"], 1);
    let group = &json["groups"][0];
    assert_eq!(group["results"][0]["top1"], json!({ "value": 1.0, "interval": [1.0, 1.0] }));
    assert_eq!(group["results"][1]["median_rank"], 2.5);
    assert_eq!(group["differences"][0]["minus"], "file-order");
    assert_eq!(group["detections"][3]["site"]["file"], "m03.py");
    assert_eq!(
        group["detections"][3]["first_failure"]["file-order"],
        json!({ "rank": 4, "test": "test_m03.py::test_value" })
    );
}

#[test]
fn the_page_has_its_tables_and_plots_and_loads_nothing() {
    let page = report().to_html();
    assert!(page.contains("Table 1") && page.contains("<td class=\"best\">0.975"), "{page}");
    assert_eq!((page.matches("<svg").count(), page.matches("<polygon").count()), (3, 2));
    for absent in ["<script", "<link", "src=", "href=", "url(", "NaN"] {
        assert!(!page.contains(absent), "{absent}");
    }
}

#[test]
fn text_from_the_project_stays_text_in_the_page() {
    let history = History::new(1);
    let markup = |label: &str| format!("<i>\"{label}\"&");
    let fault =
        Fault::mutant(markup("operator"), Site::new(markup("file"), 1, 0..1, markup("source")), Outcome::Killed, [0]);
    let case = history.case(Kind::Mutation, 0).with_tests([(markup("test"), Duration::ZERO)]).with_faults([fault]);
    let evaluation = Evaluation::new().with_scorer(markup("scorer"), || Ok(FileOrder::new()));
    let page = evaluation.run(&[history.subject(&markup("dataset"), vec![case])]).unwrap().to_html();

    assert!(!page.contains("<i>") && !page.contains("NaN"), "{page}");
    for label in ["operator", "file", "source", "test", "scorer", "dataset"] {
        assert!(page.contains(&format!("&lt;i&gt;&quot;{label}&quot;&amp;")), "{label}");
    }
}
