//! Which runner a package uses, and with what arguments and variables its `test` script starts it.

use std::path::Path;

use rtp_core::{Access, SourceFile};
use rtp_run::toolchain::Setup;
use serde_json::Value;

use super::shell::{self, Command};
use crate::paths::join;
use crate::running::Files;

/// Programs that start the rest of their command, and change nothing that a test could depend on.
const PLAIN_WRAPPERS: [&str; 10] = ["c8", "cross-env", "env", "exec", "npm", "npx", "nyc", "pnpm", "run", "yarn"];
/// Commands that change the shell itself, in ways that cannot be followed here.
const SHELL_CHANGES: [&str; 6] = [".", "cd", "eval", "pushd", "source", "unset"];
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
const NODE_WITH_VALUE: &str = "-C -r --conditions --env-file --experimental-loader --import --loader --require \
    --test-concurrency --test-isolation --test-name-pattern --test-skip-pattern --test-timeout";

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
    /// The word of the script that keeps rtp from starting the runner as the script would.
    pub obstacle: Option<String>,
    /// The script's other commands, each with whether it runs tests.
    pub other_commands: Vec<(String, bool)>,
}

impl Script {
    pub fn of(folder: &str, manifest: &Value, setup: &Setup, files: &Files<'_>) -> Option<Self> {
        let config = |name: &str| {
            CONFIG_EXTENSIONS.iter().find_map(|end| files.read(&join(folder, &format!("{name}.config.{end}"))))
        };
        let depends_on =
            |name: &str| ["devDependencies", "dependencies"].iter().any(|list| !manifest[list][name].is_null());
        let chosen = RUNNERS.iter().find(|(name, _)| setup.prefers(name)).map(|(_, runner)| *runner);
        let scripted = Self::in_script(&shell::commands(manifest), chosen, &setup.root.join(folder));
        // Whoever names the runner has set up its surroundings, if rtp cannot.
        let is_declared = scripted.is_some();
        let scripted = scripted.filter(|script| script.obstacle.is_none() || chosen.is_none());
        let is_configured = |name: &str| config(name).is_some() || (name == "jest" && manifest[name].is_object());
        let mut script = scripted
            .or_else(|| chosen.map(|runner| Self::new(runner, is_declared)))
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
            obstacle: None,
            other_commands: Vec::new(),
        }
    }

    /// The first of `commands` that starts a runner, in the surroundings that the earlier ones have set up.
    fn in_script(commands: &[Command], chosen: Option<Runner>, folder: &Path) -> Option<Self> {
        let (mut exported, mut obstacle, mut others) = (Vec::new(), None, Vec::new());
        let mut found: Option<Self> = None;
        for command in commands {
            let words =
                command.words.iter().flat_map(|word| command.globbed(command.expanded(word, &exported), folder));
            let words = Vec::from_iter(words);
            let unreadable = command.words.iter().find(|word| word.contains('`') || word.contains("$(")).cloned();
            match Self::parse(&words) {
                Some(script) if found.is_none() && chosen.is_none_or(|runner| runner == script.runner) => {
                    let obstacle = obstacle.take().or(unreadable).or(script.obstacle.clone());
                    found = Some(Self {
                        variables: [exported.clone(), script.variables.clone()].concat(),
                        obstacle,
                        ..script
                    });
                }
                None if words[0] == "export" => {
                    obstacle = obstacle.or(unreadable);
                    exported.extend(assignments(&words));
                }
                None if SHELL_CHANGES.contains(&&*words[0]) => obstacle = obstacle.or(Some(words[0].clone())),
                other => others.push((command.words.join(" "), other.is_some())),
            }
        }
        Some(Self { other_commands: others, ..found? })
    }

    /// Reads one command, such as `cross-env TZ=UTC jest --runInBand`.
    fn parse(words: &[String]) -> Option<Self> {
        // A file such as `jest.config.js` is no runner.
        let runner_in = |word: &String| match word
            .rsplit('/')
            .next()
            .map(|name| name.trim_end_matches(".mjs").trim_end_matches(".js"))
        {
            Some("vitest") => Some(Runner::Vitest),
            Some("jest") => Some(Runner::Jest),
            _ => (word == "--test").then_some(Runner::Node),
        };
        let (at, runner) = words.iter().enumerate().find_map(|(at, word)| Some((at, runner_in(word)?)))?;
        let program = words[..at].iter().position(|word| word == "node" || word == "tsx");
        let mut script = Self::new(runner, true);
        let before = &words[..program.unwrap_or(at)];
        script.variables = assignments(before);
        let is_plain =
            |word: &&String| word.starts_with('-') || word.contains('=') || PLAIN_WRAPPERS.contains(&word.as_str());
        script.obstacle = before.iter().find(|word| !is_plain(word)).cloned();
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
                let value = NODE_WITH_VALUE.split(' ').any(|option| option == word).then(|| words.next()).flatten();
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
        let has_filter = self.arguments.iter().chain(&self.node_options).any(is_filter);
        !(has_filter || (self.runner == Runner::Node && file.is_some_and(has_subtests)))
    }
}

fn assignments(words: &[String]) -> Vec<(String, String)> {
    let pairs = words.iter().filter(|word| !word.starts_with('-')).filter_map(|word| word.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}
