//! Changes inside a submodule that the tests import.

use crate::support::{Project, Run};

const WEIGHT: &str = "def grams(kilos):\n    return kilos * 1000\n";
const BROKEN_WEIGHT: &str = "def grams(kilos):\n    return kilos * 100\n";
const UNITS: &str = "vendor/common/units.py";
const PARCEL: &str = "tests/test_zone.py::test_parcel";

/// The shop, and its submodule with a fault that is saved but not committed.
fn broken(init_options: &str) -> (Project, Project) {
    let project = Project::files();
    let library = project.at("../library");
    library.write("units.py", WEIGHT);
    for repository in [&library, &project] {
        repository.git(&format!("init -q -b main {init_options}"));
        repository.commit();
    }
    project.write(
        "tests/test_zone.py",
        "from vendor.common.units import grams\n\n\ndef test_parcel():\n    assert grams(1) == 1000\n",
    );
    project.git("submodule -q add ../library vendor/common");
    project.commit();
    project.commit();
    project.write(UNITS, BROKEN_WEIGHT);
    let submodule = project.at("vendor/common");
    (project, submodule)
}

#[track_caller]
fn finds_the_parcel(project: &Project, arguments: &str) {
    assert_eq!(project.changed(arguments), [UNITS]);
    assert_eq!(project.ids(arguments)[0], PARCEL);
}

#[test]
fn an_edit_in_a_submodule_counts_at_every_step_to_a_commit() {
    for options in ["", "--ref-format=reftable --object-format=sha256"] {
        if !options.is_empty() && !crate::formats::git_has_reftable() {
            continue;
        }
        let (project, submodule) = broken(options);
        finds_the_parcel(&project, "");
        submodule.commit();
        finds_the_parcel(&project, "");
        project.git("add -A");
        finds_the_parcel(&project, "");
        project.commit();
        finds_the_parcel(&project, "");
        finds_the_parcel(&project, "--head HEAD");
        project.git("submodule -q deinit --all");
        finds_the_parcel(&project, "");
    }
}

#[test]
fn a_submodule_whose_commits_are_missing_is_named() {
    let (project, submodule) = broken("");
    submodule.commit();
    project.commit();
    project.git("clone -q . ../clone");
    let run = project.at("../clone").rank("--format json");
    assert_eq!(run.saying("vendor/common: what changed in this submodule is not seen").changed(), ["vendor/common"]);
}

#[test]
fn edits_count_in_a_submodule_that_lacks_the_commit_that_is_named() {
    let (project, _) = broken("");
    project.git(&format!("update-index --cacheinfo 160000,{},vendor/common", "1".repeat(40)));
    project.git("commit -q -m moved");
    let run = project.rank("--format json").saying("vendor/common: what changed");
    assert_eq!(run.changed(), ["vendor/common", UNITS]);
}

#[test]
fn a_patch_shows_a_submodule_or_says_how_to_make_it() {
    let (project, _) = broken("");
    project.write("../change.patch", project.git("diff --submodule=diff"));
    finds_the_parcel(&project, "--diff ../change.patch");
    let run = project.rank_reading("--diff - --format json", project.git("diff"));
    assert_eq!(run.saying("--submodule=diff").changed(), ["vendor/common"]);
}

#[test]
fn a_submodule_is_never_mutated() {
    let (project, _) = broken("");
    project.write("../change.patch", project.git("diff --submodule=diff"));
    for command in ["mutate --list", "mutate --list --diff ../change.patch"] {
        let listed = Run::of(&mut project.rtp(command), b"").ok().stdout;
        assert!(!listed.contains("units.py"), "{listed}");
    }
}
