//! Which runner a package uses, and with what arguments and variables its `test` script starts it.

use rtp_core::{Access, SourceFile};
use rtp_run::toolchain::Setup;
use serde_json::Value;

use crate::paths::join;
use crate::running::Files;

const MAX_SCRIPTS: usize = 16;
const CONFIG_EXTENSIONS: [&str; 7] = ["ts", "js", "mjs", "cjs", "mts", "cts", "json"];
/// Options that rtp's own take the place of: for watching, reporting and coverage.
const REPLACED: [&str; 12] = [
    "--bail",
    "--collectCoverage",
    "--coverage",
    "--experimental-test-coverage",
    "--passWithNoTests",
    "--reporter",
    "--reporters",
    "--test-reporter",
    "--test-reporter-destination",
    "--ui",
    "--watch",
    "--watchAll",
];
/// The options of `node` that have a value in the next word.
const NODE_WITH_VALUE: [&str; 9] = [
    "-r",
    "--require",
    "--import",
    "--loader",
    "--experimental-loader",
    "-C",
    "--conditions",
    "--env-file",
    "--test-name-pattern",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Runner {
    Vitest,
    Jest,
    Node,
}

const RUNNERS: [(&str, Runner); 3] = [("vitest", Runner::Vitest), ("jest", Runner::Jest), ("node", Runner::Node)];

impl Runner {
    pub fn name(self) -> &'static str {
        RUNNERS[self as usize].0
    }
}

#[derive(Clone, Debug)]
pub(super) struct Script {
    pub runner: Runner,
    /// Whether the package's script or a file of settings names it, and not only its dependencies.
    pub is_declared: bool,
    pub variables: Vec<(String, String)>,
    pub node_options: Vec<String>,
    /// The script's and then the user's. For `node:test` these are the files.
    pub arguments: Vec<String>,
    /// Whether a plain run would measure coverage or hold it to a floor.
    pub wants_coverage: bool,
}

impl Script {
    pub fn of(folder: &str, manifest: &Value, setup: &Setup, files: &Files<'_>) -> Option<Self> {
        let config = |name: &str| {
            CONFIG_EXTENSIONS.iter().find_map(|end| files.read(&join(folder, &format!("{name}.config.{end}"))))
        };
        let depends_on =
            |name: &str| ["devDependencies", "dependencies"].iter().any(|list| !manifest[list][name].is_null());
        let chosen = RUNNERS.iter().find(|(name, _)| setup.prefers(name)).map(|(_, runner)| *runner);
        let scripted = commands(manifest)
            .into_iter()
            .filter_map(|words| Self::parse(&words))
            .find(|it| chosen.is_none_or(|runner| runner == it.runner));
        let is_configured = |name: &str| config(name).is_some() || (name == "jest" && manifest[name].is_object());
        let mut script = scripted
            .or_else(|| chosen.map(|runner| Self::new(runner, false)))
            .or_else(|| {
                RUNNERS[..2].iter().find(|(name, _)| is_configured(name)).map(|(_, runner)| Self::new(*runner, true))
            })
            .or_else(|| {
                RUNNERS[..2].iter().find(|(name, _)| depends_on(name)).map(|(_, runner)| Self::new(*runner, false))
            })
            .or_else(|| files.import_any(folder, "node:test").then(|| Self::new(Runner::Node, false)))?;
        script.add_arguments(&setup.arguments);
        let settings =
            ["vitest", "vite", "jest"].map(config).into_iter().flatten().chain([manifest["jest"].to_string()]);
        let is_on = |text: String| {
            ["collectCoverage:true", "collectCoverage\":true", "enabled:true"]
                .iter()
                .any(|it| text.replace(' ', "").contains(it))
        };
        script.wants_coverage |= settings.into_iter().any(is_on);
        Some(script)
    }

    fn new(runner: Runner, is_declared: bool) -> Self {
        Self {
            runner,
            is_declared,
            variables: Vec::new(),
            node_options: Vec::new(),
            arguments: Vec::new(),
            wants_coverage: false,
        }
    }

    /// Reads one command, such as `cross-env TZ=UTC jest --runInBand`.
    fn parse(words: &[String]) -> Option<Self> {
        let runner_in = |word: &String| match word.rsplit('/').next().map(|name| name.split('.').next().unwrap_or(name))
        {
            Some("vitest") => Some(Runner::Vitest),
            Some("jest") => Some(Runner::Jest),
            _ => (word == "--test").then_some(Runner::Node),
        };
        let (at, runner) = words.iter().enumerate().find_map(|(at, word)| Some((at, runner_in(word)?)))?;
        let program = words[..at].iter().position(|word| word == "node" || word == "tsx");
        let mut script = Self::new(runner, true);
        let assignments = words[..program.unwrap_or(at)].iter().filter(|word| !word.starts_with('-'));
        script.variables = assignments
            .filter_map(|word| word.split_once('='))
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        if let Some(program) = program {
            script.node_options.extend((words[program] == "tsx").then(|| "--import=tsx".to_owned()));
            script.node_options.extend(
                words[program + 1..at].iter().filter(|word| !REPLACED.iter().any(|it| word.starts_with(it))).cloned(),
            );
        } else if runner == Runner::Node {
            return None;
        }
        let has_subcommand =
            runner == Runner::Vitest && words.get(at + 1).is_some_and(|it| ["run", "watch", "dev"].contains(&&**it));
        script.add_arguments(&words[at + 1 + usize::from(has_subcommand)..]);
        Some(script)
    }

    fn add_arguments(&mut self, words: &[String]) {
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let name = word.split(['=', '.']).next().unwrap_or(word);
            self.wants_coverage |= name.to_lowercase().ends_with("coverage") && name.starts_with("--");
            if REPLACED.contains(&name) {
                let has_value =
                    name == word && (name.contains("reporter") || (name == "--bail" && self.runner == Runner::Vitest));
                if has_value {
                    words.next();
                }
            } else if self.runner == Runner::Node && word.starts_with('-') {
                let value = NODE_WITH_VALUE.contains(&word.as_str()).then(|| words.next()).flatten();
                self.node_options.extend([word].into_iter().chain(value).cloned());
            } else {
                self.arguments.push(word.clone());
            }
        }
    }

    /// Whether some of a file's tests can be run without the others.
    pub fn can_filter(&self, file: Option<&SourceFile>) -> bool {
        let is_filter = |word: &String| {
            word == "-t" || ["--testNamePattern", "--test-name-pattern"].iter().any(|it| word.starts_with(it))
        };
        // Node 20 holds a subtest to the filter too, so its parent would pass without it.
        let has_subtests =
            |file: &SourceFile| file.references("test").any(|it| matches!(it.access(), Access::Attribute(_)));
        !self.arguments.iter().chain(&self.node_options).any(is_filter)
            && !(self.runner == Runner::Node && file.is_some_and(has_subtests))
    }
}

/// The commands that `npm test` runs, with those of the scripts that it calls in their place.
fn commands(manifest: &Value) -> Vec<Vec<String>> {
    let of = |name: &str| {
        let words = manifest["scripts"][name].as_str().and_then(shlex::split).unwrap_or_default();
        Vec::from_iter(words.split(|word| ["&&", "||", ";", "|"].contains(&word.as_str())).map(<[_]>::to_vec))
    };
    let (mut waiting, mut found, mut scripts) = (std::collections::VecDeque::from(of("test")), Vec::new(), 0);
    while let Some(words) = waiting.pop_front() {
        let called = words.iter().skip(1).find(|word| *word != "run" && !word.starts_with('-'));
        let is_call = words.first().is_some_and(|first| ["npm", "yarn", "pnpm", "bun"].contains(&first.as_str()));
        match called.filter(|name| is_call && manifest["scripts"][name].is_string() && scripts < MAX_SCRIPTS) {
            Some(name) => {
                scripts += 1;
                of(name).into_iter().rev().for_each(|command| waiting.push_front(command));
            }
            None => found.push(words),
        }
    }
    found
}
