//! Writes the benchmarks' synthetic project to a folder, for measuring whole processes.
//!
//! `cargo run --example synthetic_project -- 50000 path/to/folder`

#[path = "../benches/scorers/project.rs"]
mod project;

use std::path::Path;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [tests, folder] = arguments.as_slice() else { return Err("usage: synthetic_project TESTS FOLDER".into()) };
    let mut files = project::files(tests.parse()?);
    // A second version of the first module, to copy over it for a change.
    files.extend(files.first().map(|(path, text)| (format!("{path}.edited"), project::edited(text, 1))));
    for (path, text) in files {
        let path = Path::new(folder).join(path);
        path.parent().map(std::fs::create_dir_all).transpose()?;
        std::fs::write(path, text)?;
    }
    Ok(())
}
