//! Finds a project's conda environment when it is not active: one inside the project, or the one it names.

use std::fs;
use std::path::{Path, PathBuf};

use yaml_rust2::parser::{Event, Parser};

use super::variables::Variables;

/// The folders that may hold the environment of the project in `folder`, the likeliest first.
pub(super) fn environments(folder: &Path, variables: &Variables) -> Vec<PathBuf> {
    let mut found: Vec<PathBuf> = fs::read_dir(folder).into_iter().flatten().flatten().map(|e| e.path()).collect();
    found.sort();
    found.push(folder.join(".pixi/envs/default"));
    let files = ["environment.yml", "environment.yaml"];
    if let Some(text) = files.iter().find_map(|name| fs::read_to_string(folder.join(name)).ok()) {
        found.extend(top_level_value(&text, "name").into_iter().flat_map(|name| named(&name, variables)));
        // `conda env export` writes its author's prefix, so the name counts for more.
        found.extend(top_level_value(&text, "prefix").map(|prefix| folder.join(variables.expand_home(&prefix))));
    }
    found.retain(|prefix| prefix.join("conda-meta").is_dir());
    found
}

/// Where conda, mamba and micromamba may have put the environment of this name.
fn named(name: &str, variables: &Variables) -> Vec<PathBuf> {
    let mut stores = variables.paths("CONDA_ENVS_PATH");
    stores.extend(variables.paths("CONDA_ENVS_DIRS"));
    stores.extend(variables.path("MAMBA_ROOT_PREFIX").map(|root| root.join("envs")));
    stores.extend(variables.path("CONDA_EXE").and_then(|conda| Some(conda.parent()?.parent()?.join("envs"))));
    stores.extend(variables.in_home(".conda/envs"));
    let mut found: Vec<PathBuf> = stores.iter().map(|store| store.join(name)).collect();

    // All three list what they make here, which serves an editor that was not started from a shell.
    let list = variables.in_home(".conda/environments.txt").and_then(|list| fs::read_to_string(list).ok());
    found.extend(list.unwrap_or_default().lines().map(PathBuf::from).filter(|prefix| prefix.ends_with(name)));
    found
}

/// The text under `key` in a YAML mapping. It reads events and builds no tree, so aliases cannot multiply.
fn top_level_value(yaml: &str, key: &str) -> Option<String> {
    let mut parser = Parser::new_from_str(yaml.trim_start_matches('\u{feff}'));
    let mut depth = 0_usize;
    // The keys and values of the outermost mapping in turn, with `None` for those that are not text.
    let mut entries = Vec::new();
    loop {
        match parser.next_token().ok()?.0 {
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                if depth == 1 {
                    entries.push(None);
                }
                depth += 1;
            }
            Event::MappingEnd | Event::SequenceEnd => depth = depth.saturating_sub(1),
            Event::Scalar(text, ..) if depth == 1 => entries.push(Some(text)),
            Event::Alias(_) if depth == 1 => entries.push(None),
            Event::DocumentEnd | Event::StreamEnd => break,
            _ => {}
        }
    }
    let pair = entries.chunks_exact(2).find(|pair| pair[0].as_deref() == Some(key))?;
    pair[1].clone().filter(|value| !value.is_empty())
}
