//! Finds the files that a runner's settings load for every test.

use serde_json::Value;

use super::EXTENSIONS;

/// The files of settings, without their extensions.
const SETTINGS: [&str; 5] = ["vitest.config", "vite.config", "vitest.workspace", "jest.config", ".mocharc"];
/// The settings and the flags that name such files.
const KEYS: [&str; 13] = [
    "environment",
    "globalSetup",
    "globalTeardown",
    "import",
    "require",
    "runner",
    "setupFiles",
    "setupFilesAfterEnv",
    "snapshotSerializers",
    "test-global-setup",
    "testEnvironment",
    "transform",
    "r",
];

/// The words in a package's settings that may be the paths of such files. `read` takes a name in its folder.
pub(super) fn named_by(manifest: &Value, read: &dyn Fn(&str) -> Option<String>) -> Vec<String> {
    let names =
        SETTINGS.iter().flat_map(|name| EXTENSIONS.iter().chain(&["json"]).map(move |end| format!("{name}.{end}")));
    let texts = names.filter_map(|name| read(&name)).chain(["jest", "mocha"].map(|key| manifest[key].to_string()));
    let mut words: Vec<String> = texts.flat_map(|text| in_settings(&text)).collect();
    for script in manifest["scripts"].as_object().into_iter().flatten().filter_map(|(_, script)| script.as_str()) {
        let script = Vec::from_iter(script.split([' ', '=', '"', '\'']).filter(|word| !word.is_empty()));
        let is_flag = |word: &str| word.starts_with('-') && KEYS.contains(&word.trim_start_matches('-'));
        words.extend(script.windows(2).filter(|pair| is_flag(pair[0])).map(|pair| pair[1].to_owned()));
    }
    words
}

/// Settings are code, which rtp does not run. So this takes the strings in the value of each key.
fn in_settings(text: &str) -> Vec<String> {
    let mut strings = Vec::new();
    for (colon, _) in text.match_indices(':') {
        let before = text[..colon].trim_end_matches(['"', '\'', ' ']);
        if KEYS.contains(&before.rsplit(|it: char| !it.is_alphanumeric()).next().unwrap_or_default()) {
            let mut depth = 0;
            let ends_value = |letter| {
                depth += i32::from("([{".contains(letter)) - i32::from(")]}".contains(letter));
                depth < 0 || (depth == 0 && letter == ',')
            };
            let value = text[colon..].split(ends_value).next().unwrap_or_default();
            let quoted = value.split(['"', '\'', '`']).skip(1).step_by(2);
            strings.extend(quoted.map(|it| it.trim_start_matches("<rootDir>/").to_owned()));
        }
    }
    strings
}
