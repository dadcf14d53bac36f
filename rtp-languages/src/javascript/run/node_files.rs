//! The files that `node --test` would run. It cannot be asked, and `run` must be given them.

use std::collections::BTreeSet;

use rtp_run::toolchain::{Job, Setup, find_program};
use rtp_run::{Error, Result};

use super::script::Script;
use super::shell::{files_matching, glob_set};
use crate::javascript::{NAME, stem_of};
use crate::paths::join;

const DEFAULT_NAMES: [&str; 6] = ["test/**/*", "test", "test-*", "*.test", "*-test", "*_test"];

pub(super) fn taken(folder: &str, script: &Script, setup: &Setup, job: &mut Job<'_>) -> Result<BTreeSet<String>> {
    let snapshot = job.snapshot();
    // Whether its default names include TypeScript depends on Node's version and options, so Node is asked.
    let mut reads_typescript = snapshot.suite().files().iter().any(|file| file.path().ends_with("ts"));
    if reads_typescript {
        let mut command = setup.command(find_program("node", NAME)?, folder);
        command.args(&script.node_options).args(["--print", "Boolean(process.features.typescript)"]);
        reads_typescript = job.output(command)?.0.iter().any(|line| line == "true");
    }
    let is_folder = |argument: &&String| setup.root.join(folder).join(argument).is_dir();
    let (folders, mut patterns): (Vec<_>, Vec<_>) = script.arguments.iter().partition(is_folder);
    let whole_project = ".".to_owned();
    let searched = folders.into_iter().chain(script.arguments.is_empty().then_some(&whole_project));
    let ends = if reads_typescript { "{js,cjs,mjs,ts,cts,mts}" } else { "{js,cjs,mjs}" };
    let defaults = Vec::from_iter(searched.flat_map(|start| {
        let in_test_folder = (join("", start).rsplit('/').next() == Some("test")).then_some("*");
        DEFAULT_NAMES.into_iter().chain(in_test_folder).map(move |name| format!("{start}/**/{name}.{ends}"))
    }));
    patterns.extend(&defaults);

    let set = glob_set(&Vec::from_iter(patterns.into_iter().cloned()));
    let set = set.map_err(|error| Error::tool("node --test", &error.to_string()))?;
    let files = files_matching(&setup.root.join(folder), &set).into_iter();
    Ok(files.map(|path| join(folder, &path)).filter(|path| stem_of(path).is_some()).collect())
}
