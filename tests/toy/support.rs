//! The toy language in watch mode and under mutation, from one implementation of `LanguageSupport`.

use std::fs;
use std::sync::mpsc::channel;
use std::time::Duration;

use rtp::live::{self, WatchEvent};
use rtp::mutate::{self, Campaign, Environments, Subject};
use rtp::toolchain::Setup;
use rtp::{
    Cancel, Change, FileOrder, Language, LanguageSupport, Languages, Result, RunEvent, Runner, SessionOptions, Site,
    SiteKind, Workspace,
};

use crate::language::Toy;
use crate::runner::{TAX, ToyRunner, broken_shop};

impl LanguageSupport for Toy {
    fn name(&self) -> &'static str {
        "toy"
    }

    fn claims(&self, path: &str) -> bool {
        Language::claims(self, path)
    }

    fn add_to(&self, workspace: Workspace) -> Workspace {
        workspace.with_language(Toy)
    }

    fn runners(&self, setup: &Setup, _: &mut Workspace) -> Result<Vec<Box<dyn Runner>>> {
        Ok(vec![Box::new(ToyRunner { root: setup.root.clone(), collections: None })])
    }

    fn sites(&self, _path: &str, text: &str) -> Vec<Site> {
        text.match_indices("19").map(|(at, number)| Site::new(SiteKind::Number, at..at + number.len())).collect()
    }
}

fn options(root: &std::path::Path) -> SessionOptions {
    let mut options = SessionOptions::new(root, |_| Ok(Box::new(FileOrder::new())));
    options.languages = Languages::only(&Toy);
    options
}

#[test]
fn watch_mode_shows_a_failure_and_its_repair() {
    let ((folder, _), cancel, (sender, seen)) = (broken_shop(), Cancel::new(), channel());
    let next = || seen.recv_timeout(Duration::from_secs(30)).ok();
    let shown: [Option<String>; 3] = std::thread::scope(|scope| {
        scope.spawn(|| {
            let show = |event: WatchEvent<'_>| match event {
                WatchEvent::Run(RunEvent::Failed(failure), _) => drop(sender.send(format!("failed {}", failure.id()))),
                WatchEvent::Fixed(id) => drop(sender.send(format!("fixed {id}"))),
                WatchEvent::Summary(summary) => drop(sender.send(summary.ending().name().to_owned())),
                _ => {}
            };
            live::watch(options(folder.path()).into(), &cancel, show).unwrap();
        });
        let (failed, ended) = (next(), next());
        fs::write(folder.path().join("tax.toy"), TAX).unwrap();
        let fixed = std::iter::from_fn(next).find(|line| line.starts_with("fixed"));
        cancel.cancel();
        [failed, ended, fixed]
    });
    assert_eq!(shown.map(Option::unwrap), ["failed tax.toy::gross", "complete", "fixed tax.toy::gross"]);
}

#[test]
fn a_mutant_is_killed_only_by_the_test_of_its_function() {
    let (folder, _) = broken_shop();
    let text = format!("{TAX}fn unused\n    19\n");
    fs::write(folder.path().join("tax.toy"), &text).unwrap();
    let (project, mut mutating) = (options(folder.path()), mutate::Options::default());
    mutating.languages = project.languages.clone();
    let mut session = project.open_for_ranking(project.workspace()).unwrap();
    let snapshot = session.snapshot(&Cancel::new()).unwrap();
    let change = snapshot.outline_change(Change::from_texts([("tax.toy", None, Some(&*text))]));

    let campaign = Campaign::new(Subject::new(folder.path(), None).unwrap(), &change, &snapshot, &mutating).unwrap();
    let findings = campaign.run(&Environments::default(), session.scorer(), &|_| ()).unwrap();
    let verdicts = Vec::from_iter(findings.verdicts().iter().map(|it| (it.mutant().line(), it.outcome(), it.killer())));
    assert_eq!(verdicts, [(2, mutate::Outcome::Killed, Some("tax.toy::gross")), (6, mutate::Outcome::Survived, None)]);
    assert_eq!(fs::read_to_string(folder.path().join("tax.toy")).unwrap(), text);
}
