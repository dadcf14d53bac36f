//! Follows relative imports, the `paths` of a tsconfig and the packages of a workspace from a name to its definition.

use std::collections::{HashMap, HashSet};

use rtp_core::{Definition, DefinitionKind, DefinitionRole, SourceFile, Sources};
use serde_json::Value;

use super::imports::{DEFAULT, OWN_FILE};
use super::packages::{Packages, parse};
use super::{EXTENSIONS, set_up};
use crate::paths::{self, folder_of, join};

/// How many imports one lookup follows. Cycles of imports end here.
const MAX_IMPORTS: usize = 128;
const MAX_EXTENDS: usize = 8;
/// A package's entry is often built from the file of the same name in `src`.
const BUILT: [&str; 6] = ["dist", "lib", "build", "out", "esm", "cjs"];
/// Those that may be imported without `node:`, and the one that comes with Jest.
const NODE_MODULES: &str = "assert async_hooks buffer child_process cluster console constants crypto dgram \
    diagnostics_channel dns domain events fs http http2 https inspector module net os path perf_hooks process punycode \
    querystring readline repl stream string_decoder timers tls tty url util v8 vm worker_threads zlib @jest/globals";
const DEPENDENCIES: [&str; 3] = ["dependencies", "devDependencies", "peerDependencies"];
const DATA: [&str; 5] = [".json", ".css", ".svg", ".png", "?raw"];

/// What a tsconfig says of modules. All paths are from the project's root.
#[derive(Default)]
struct Aliases {
    base: Option<String>,
    paths: Vec<(String, Vec<String>)>,
}

pub(super) struct Modules {
    pub packages: Packages,
    files: HashSet<String>,
    /// By the folder that they apply in.
    aliases: HashMap<String, Aliases>,
    /// The folder of each package, by its name.
    folders: HashMap<String, String>,
    /// The files that the settings of any package's runner name for every test.
    pub set_up_files: Vec<String>,
}

impl Aliases {
    fn read(mut path: String, read: &dyn Fn(&str) -> Option<String>) -> Option<Self> {
        let (mut text, mut base, mut patterns) = (read(&path)?, None, None);
        for _ in 0..MAX_EXTENDS {
            let (config, folder) = (parse(text), folder_of(&path).to_owned());
            let options = &config["compilerOptions"];
            base = base.or_else(|| Some(join(&folder, options["baseUrl"].as_str()?)));
            patterns = patterns.or_else(|| Some((options["paths"].as_object()?.clone(), folder.clone())));
            let Some(parent) = config["extends"].as_str().filter(|parent| parent.starts_with('.')) else { break };
            path = join(&folder, &format!("{}.json", parent.trim_end_matches(".json")));
            let Some(next) = read(&path) else { break };
            text = next;
        }
        let (patterns, folder) = patterns.unwrap_or_default();
        let start = base.as_ref().unwrap_or(&folder);
        let targets = |list: &Value| texts_in(list).into_iter().map(|target| join(start, target)).collect();
        Some(Self { paths: patterns.iter().map(|(pattern, list)| (pattern.clone(), targets(list))).collect(), base })
    }
}

/// Every string in a value, however its conditions are nested.
fn texts_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(values) => values.iter().flat_map(texts_in).collect(),
        Value::Object(values) => values.values().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}

/// `@shop/money` for `@shop/money/rates`.
pub(super) fn package_name(module: &str) -> &str {
    let end = module.match_indices('/').nth(usize::from(module.starts_with('@')));
    end.map_or(module, |(at, _)| &module[..at])
}

/// `target` with its `*` filled in, if `name` matches `pattern`.
fn filled(pattern: &str, target: &str, name: &str) -> Option<String> {
    match pattern.split_once('*') {
        Some((start, end)) => Some(target.replacen('*', name.strip_prefix(start)?.strip_suffix(end)?, 1)),
        None => (pattern == name).then(|| target.to_owned()),
    }
}

impl Modules {
    pub fn read(files: &[&str], read: &dyn Fn(&str) -> Option<String>) -> Self {
        let packages = Packages::read(files, read);
        let named =
            |(folder, manifest): (&String, &Value)| Some((manifest["name"].as_str()?.to_owned(), folder.clone()));
        let aliases = paths::all_folders(files.iter().copied()).into_iter().filter_map(|folder| {
            let config =
                ["tsconfig.json", "jsconfig.json"].into_iter().find_map(|it| Aliases::read(join(folder, it), read));
            Some((folder.to_owned(), config?))
        });
        let mut modules = Self {
            set_up_files: Vec::new(),
            folders: packages.by_folder.iter().rev().filter_map(named).collect(),
            aliases: aliases.collect(),
            files: files.iter().map(|&path| path.to_owned()).collect(),
            packages,
        };
        for (folder, manifest) in modules.packages.by_folder.iter().filter(|(it, _)| !modules.packages.is_aside(it)) {
            let words = set_up::named_by(manifest, &|name| read(&join(folder, name)));
            let files = Vec::from_iter(words.iter().filter_map(|word| modules.file_at(&join(folder, word))));
            modules.set_up_files.extend(files);
        }
        modules
    }

    /// Whether an import names neither a module of Node.js, nor a package that the project depends on, nor data.
    pub fn may_be_own(&self, from: &str, module: &str) -> bool {
        let name = package_name(module);
        let manifests = self.packages.around(from).filter_map(|folder| self.packages.by_folder.get(folder));
        let mut versions =
            manifests.flat_map(|manifest| DEPENDENCIES.iter().filter_map(|key| manifest[key][name].as_str()));
        let is_declared =
            versions.any(|version| !["workspace:", "file:", "link:"].iter().any(|it| version.starts_with(it)));
        let is_of_node = module.contains(':') || NODE_MODULES.split_whitespace().any(|known| known == name);
        let is_data = DATA.iter().any(|extension| module.ends_with(extension));
        !(is_declared || is_of_node || is_data)
    }

    /// The source file that a path means, with or without its extension. TypeScript writes `.js` for a `.ts` file.
    fn file_at(&self, path: &str) -> Option<String> {
        let stem = path.rsplit_once('.').filter(|(_, end)| EXTENSIONS.contains(end)).map_or(path, |(stem, _)| stem);
        let starts = [stem.trim_end_matches(".d").to_owned(), join(path, "index")];
        let guesses = starts.iter().flat_map(|start| EXTENSIONS.iter().map(move |end| format!("{start}.{end}")));
        Some(path.to_owned())
            .filter(|path| !path.ends_with(".d.ts"))
            .into_iter()
            .chain(guesses)
            .find(|it| self.files.contains(it))
    }

    /// The file behind `.` or `./name` of the package in `folder`, or behind one of its `#name`s.
    fn in_package(&self, folder: &str, name: &str) -> Option<String> {
        let manifest = self.packages.by_folder.get(folder)?;
        let maps = [&manifest["exports"], &manifest["imports"]].into_iter().filter_map(Value::as_object).flatten();
        let mapped = maps.flat_map(|(pattern, to)| texts_in(to).into_iter().filter_map(|to| filled(pattern, to, name)));
        let entries = ["source", "exports", "module", "main"].into_iter().filter(|_| name == ".");
        let mut targets =
            mapped.chain(entries.flat_map(|key| texts_in(&manifest[key])).map(str::to_owned)).chain([name.to_owned()]);
        targets.find_map(|target| {
            let target = join("", &target);
            let unbuilt = Vec::from_iter(target.split('/').skip_while(|part| BUILT.contains(part))).join("/");
            [join("src", &unbuilt), target].iter().find_map(|path| self.file_at(&join(folder, path)))
        })
    }

    pub fn imported(&self, from: &str, module: &str) -> Option<String> {
        if module == OWN_FILE {
            return Some(from.to_owned());
        } else if module.starts_with('.') {
            let path = join(folder_of(from), module);
            return self.file_at(&path).or_else(|| self.in_package(&path, "."));
        }
        let by_alias = paths::folders_around(from).filter_map(|folder| self.aliases.get(folder)).find_map(|aliases| {
            let targets =
                aliases.paths.iter().flat_map(|(pattern, all)| all.iter().filter_map(|to| filled(pattern, to, module)));
            targets.chain(aliases.base.iter().map(|base| join(base, module))).find_map(|path| self.file_at(&path))
        });
        by_alias.or_else(|| match package_name(module) {
            name if name.starts_with('#') => self.in_package(self.packages.around(from).next()?, module),
            name => self.in_package(self.folders.get(name)?, &format!(".{}", &module[name.len()..])),
        })
    }

    pub fn find(&self, file: &SourceFile, name: &str, sources: &mut Sources<'_>) -> Option<Definition> {
        let mut found = file.module();
        for part in name.split('.') {
            found = match found.kind() {
                DefinitionKind::Module => self.in_file(found.file(), part, sources, &mut 0)?,
                _ => found.children().find(|member| member.name() == part)?,
            };
        }
        // What `require` returns is the module's one export, if it has such.
        let is_module = found.kind() == DefinitionKind::Module;
        Some(is_module.then(|| self.in_file(found.file(), DEFAULT, sources, &mut 0)).flatten().unwrap_or(found))
    }

    fn in_file(
        &self,
        file: &SourceFile,
        name: &str,
        sources: &mut Sources<'_>,
        followed: &mut usize,
    ) -> Option<Definition> {
        // The title of a test or a group is no name that code can use.
        let is_declared = |it: &Definition| {
            it.owner().is_none()
                && it.kind() != DefinitionKind::Namespace
                && !matches!(it.role(), Some(DefinitionRole::Test | DefinitionRole::Extension))
        };
        if let Some(own) = file.definitions_named(name).find(is_declared) {
            return Some(own);
        }
        let wildcards = sources.wildcard_imports(file, name, MAX_IMPORTS.saturating_sub(*followed));
        file.imports_binding(name).chain(wildcards).find_map(|import| {
            *followed += 1;
            let path = self.imported(file.path(), import.module()).filter(|_| *followed <= MAX_IMPORTS)?;
            let module = sources.file(&path)?;
            match import.member() {
                None => Some(module.module()),
                Some("*") => self.in_file(module, name, sources, followed),
                // A CommonJS module without one export is its own default.
                Some(DEFAULT) => self.in_file(module, DEFAULT, sources, followed).or_else(|| Some(module.module())),
                Some(member) => self.in_file(module, member, sources, followed),
            }
        })
    }
}
