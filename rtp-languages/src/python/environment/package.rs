//! Builds the project itself, to learn its dependencies and to get what installing it would give:
//! metadata, entry points and generated files. Its code is never installed, since it must come from
//! the scratch copy.

use std::fs;
use std::path::{Path, PathBuf};

use rtp_process::{At, Cache, Checkout, Date, Result};

use super::interpreter::Interpreter;
use super::uv;

const METADATA_FILES: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
const NATIVE_SOURCES: [&str; 7] = ["c", "cc", "cpp", "h", "pyx", "pxd", "rs"];
/// Older build tools cannot make editable installs.
const OLDEST_TOOLS: Date = jiff::civil::date(2022, 9, 1);

#[derive(Clone, Debug)]
pub(super) struct Package {
    /// Holds the `.dist-info` and `bin` folders.
    pub(super) site: PathBuf,
    /// The folders that an editable install puts on the path, relative to the project's root.
    pub(super) roots: Vec<PathBuf>,
    /// The `Requires-Dist` lines of its metadata.
    pub(super) requires: Vec<String>,
}

impl Package {
    /// `None` for a project that is not a package.
    pub(super) fn build(
        checkout: &Checkout,
        python: &Interpreter,
        before: Date,
        cache: &Cache,
    ) -> Result<Option<Self>> {
        let root = checkout.root();
        if !METADATA_FILES.iter().any(|name| root.join(name).is_file()) {
            return Ok(None);
        }
        let mut key = vec![python.version.clone().into_bytes()];
        for path in checkout.files(true)? {
            let (_, name) = path.rsplit_once('/').unwrap_or(("", &path));
            let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
            if METADATA_FILES.contains(&path.as_str())
                || NATIVE_SOURCES.contains(&extension)
                || path.starts_with("requirements")
            {
                key.push(fs::read(root.join(&path)).unwrap_or_default());
                key.push(path.into_bytes());
            }
        }
        let folder = cache.entry("packages", &python.version, &key, |folder| {
            let mut install = uv::install(&python.path, before.max(OLDEST_TOOLS));
            install.args(["--no-deps", "--target"]).arg(folder.join("site"));
            uv::run(install.arg("--editable").arg(root).current_dir(folder))?;
            keep_results(checkout, folder)
        })?;

        let list = |name: &str| fs::read_to_string(folder.join(name)).unwrap_or_default();
        for path in list("generated.txt").lines() {
            copy(&folder.join("generated").join(path), &root.join(path))?;
        }
        Ok(Some(Self {
            site: folder.join("site"),
            roots: list("roots.txt").lines().map(PathBuf::from).collect(),
            requires: list("requires.txt").lines().map(str::to_owned).collect(),
        }))
    }
}

fn keep_results(checkout: &Checkout, folder: &Path) -> Result<()> {
    let (mut roots, mut requires) = (Vec::new(), Vec::new());
    let site = folder.join("site");
    for entry in fs::read_dir(&site).at(&site)? {
        let path = entry.at(&site)?.path();
        let text = |path: &Path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("dist-info") => {
                let metadata = text(&path.join("METADATA"));
                let headers = metadata.lines().take_while(|line| !line.is_empty());
                let lines = headers.filter_map(|line| line.strip_prefix("Requires-Dist:"));
                requires.extend(lines.map(|line| line.trim().to_owned()));
            }
            Some("pth") => {
                for line in text(&path).lines() {
                    let inside = Path::new(line).strip_prefix(checkout.root());
                    roots.extend(inside.map(|path| path.to_string_lossy().into_owned()));
                }
            }
            _ => {}
        }
    }
    // A script names the bare interpreter that built it; the environment's comes first on PATH.
    for script in fs::read_dir(site.join("bin")).into_iter().flatten().flatten() {
        if let Ok(text) = fs::read_to_string(script.path())
            && let Some((first, rest)) = text.split_once('\n')
            && first.contains("python")
        {
            fs::write(script.path(), format!("#!/usr/bin/env python\n{rest}")).at(&site)?;
        }
    }

    let mut generated = checkout.files(false)?;
    generated.retain(|path| {
        let by_product = |part: &str| part.ends_with(".egg-info") || part == "__pycache__";
        !["build/", "target/", ".eggs/"].iter().any(|folder| path.starts_with(folder))
            && !path.split('/').any(by_product)
            && checkout.root().join(path).is_file()
    });
    for path in &generated {
        copy(&checkout.root().join(path), &folder.join("generated").join(path))?;
    }
    // The commit that was built must look like those that get the cached result.
    checkout.clean()?;
    for (name, lines) in [("roots", roots), ("requires", requires), ("generated", generated)] {
        fs::write(folder.join(format!("{name}.txt")), lines.join("\n")).at(folder)?;
    }
    Ok(())
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    if to.symlink_metadata().is_ok() {
        return Ok(());
    }
    fs::create_dir_all(to.parent().unwrap_or(to)).and_then(|()| fs::copy(from, to)).map(drop).at(to)
}
