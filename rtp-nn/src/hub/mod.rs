//! The Hugging Face cache, in the layout that Python's `huggingface_hub` reads and writes.
//!
//! ```text
//! models--owner--name/refs/main                 the commit
//!                     blobs/<etag>              a file's content
//!                     blobs/<etag>.partial      the start of one, which a download goes on from
//!                     snapshots/<commit>/<file> a link to its blob
//!                     .no_exist/<commit>/<file> empty: the model has no such file
//! ```

mod http;
mod names;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rtp_core::{Error, ModelFault, Result};

use crate::Listener;
use http::{Found, Remote};
use names::{is_commit, is_plain};

/// Where the hub and its cache are.
#[derive(Clone)]
pub(crate) struct Hub {
    endpoint: String,
    cache: PathBuf,
    token: Option<String>,
    is_offline: bool,
    /// The pause before a request is first made again.
    pause: Duration,
}

impl Hub {
    pub fn from_env() -> Self {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let user = std::env::home_dir().unwrap_or_default();
        let path = |name| {
            variable(name).map(|path| path.strip_prefix("~/").map_or(PathBuf::from(&path), |rest| user.join(rest)))
        };
        let home = path("HF_HOME")
            .unwrap_or_else(|| path("XDG_CACHE_HOME").unwrap_or(user.join(".cache")).join("huggingface"));
        let is_on =
            |name| variable(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()));
        let stored = || std::fs::read_to_string(path("HF_TOKEN_PATH").unwrap_or(home.join("token"))).ok();
        let token = variable("HF_TOKEN").or_else(stored).filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"));
        Self {
            endpoint: variable("HF_ENDPOINT")
                .as_deref()
                .unwrap_or("https://huggingface.co")
                .trim_end_matches('/')
                .to_owned(),
            cache: path("HF_HUB_CACHE").unwrap_or(home.join("hub")),
            token: token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()),
            is_offline: is_on("HF_HUB_OFFLINE") || is_on("TRANSFORMERS_OFFLINE"),
            pause: Duration::from_millis(500),
        }
    }

    /// Goes on from what an earlier download left, and names the file `blob` only once it is whole.
    fn download(&self, file: &Remote, what: &str, blob: &Path, listener: Listener<'_>) -> Result<(), String> {
        let on_disk = |error: std::io::Error| format!("{error}; set HF_HOME to a folder with room");
        // Python's client guards its `.incomplete` files by a lock of its own, so these have another name.
        let partial = blob.with_added_extension("partial");
        std::fs::create_dir_all(blob.parent().unwrap_or(blob)).map_err(on_disk)?;
        let open = |path: &Path| std::fs::File::options().create(true).truncate(false).write(true).open(path);
        let lock = open(&blob.with_added_extension("lock")).map_err(on_disk)?;
        lock.lock().map_err(on_disk)?;
        // Another process may have fetched it meanwhile.
        if !blob.is_file() {
            let mut target = open(&partial).map_err(on_disk)?;
            let token = self.token.as_deref();
            while !http::retrying(self.pause, || http::download(token, file, what, &mut target, listener))? {}
            drop(target);
            std::fs::rename(&partial, blob).map_err(on_disk)?;
        }
        Ok(())
    }
}

/// One revision of one model.
pub(crate) struct Repository {
    hub: Hub,
    id: String,
    revision: String,
    folder: PathBuf,
    commit: Option<String>,
}

impl Repository {
    /// `None` unless `id` is `owner/name` and the revision could be one.
    pub fn new(hub: Hub, id: &str, revision: &str) -> Option<Self> {
        let (owner, name) = id.split_once('/').filter(|(owner, name)| is_plain(owner) && is_plain(name))?;
        revision.split('/').all(is_plain).then_some(())?;
        let folder = hub.cache.join(format!("models--{owner}--{name}"));
        let known = std::fs::read_to_string(folder.join("refs").join(revision)).unwrap_or(revision.to_owned());
        let commit = Some(known.trim().to_owned()).filter(|commit| is_commit(commit));
        Some(Self { hub, id: id.to_owned(), revision: revision.to_owned(), folder, commit })
    }

    pub fn is_offline(&self) -> bool {
        self.hub.is_offline
    }

    /// The first of `names` in the cache, or else the first that the hub has.
    pub fn find<'n>(&mut self, names: &[&'n str], listener: Listener<'_>) -> Result<Option<(&'n str, PathBuf)>> {
        let cached =
            names.iter().find_map(|name| Some((*name, self.entry("snapshots", name).filter(|path| path.is_file())?)));
        if cached.is_some() || self.is_offline() {
            return Ok(cached);
        }
        for name in names {
            if !self.entry(".no_exist", name).is_some_and(|mark| mark.exists())
                && let Some(path) = self.fetch(name, listener)?
            {
                return Ok(Some((name, path)));
            }
        }
        Ok(None)
    }

    fn entry(&self, kind: &str, name: &str) -> Option<PathBuf> {
        Some(self.folder.join(kind).join(self.commit.as_ref()?).join(name))
    }

    fn fetch(&mut self, name: &str, listener: Listener<'_>) -> Result<Option<PathBuf>> {
        let what = format!("{name} of {}", self.id);
        let failed = |why: String| Error::model(ModelFault::Download, format!("cannot download {what}: {why}"));
        if !name.split('/').all(is_plain) {
            return Err(failed("that is not a plain file name".to_owned()));
        }
        // Once the commit is known every file comes from it, even if the branch has moved on.
        let revision = self.commit.as_ref().unwrap_or(&self.revision).replace('/', "%2F");
        let url = format!("{}/{}/resolve/{revision}/{name}", self.hub.endpoint, self.id);
        let found = http::retrying(self.hub.pause, || http::describe(self.hub.token.as_deref(), &url));
        let file = match found.map_err(failed)? {
            Found::File(file) => file,
            Found::Nothing { is_certain } => {
                // The mark only saves asking again.
                let _ = self.entry(".no_exist", name).filter(|_| is_certain).map(|mark| write(&mark, |_| Ok(())));
                return Ok(None);
            }
        };
        let is_new = self.commit.is_none();
        let commit = self.commit.get_or_insert(file.commit.clone());
        let (blob, link) =
            (self.folder.join("blobs").join(&file.etag), self.folder.join("snapshots").join(&commit).join(name));
        if !blob.is_file() {
            self.hub.download(&file, &what, &blob, listener).map_err(failed)?;
        }
        let store = || {
            if is_new {
                write(&self.folder.join("refs").join(&self.revision), |target| target.write_all(commit.as_bytes()))?;
            }
            link_to(&blob, &link, &format!("../{}blobs/{}", "../".repeat(name.split('/').count()), file.etag))
        };
        store().map_err(|why| failed(format!("{why}; try again, or set HF_HOME to a folder with room")))?;
        Ok(Some(link))
    }
}

/// Writes by rename, so that no reader sees half a file.
fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file =
        tempfile::Builder::new().suffix(".incomplete").make_in(folder, |path| std::fs::File::create_new(path))?;
    fill(&mut file)?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}

fn link_to(blob: &Path, link: &Path, relative: &str) -> std::io::Result<()> {
    std::fs::create_dir_all(link.parent().unwrap_or(link))?;
    #[cfg(unix)]
    let linked = std::os::unix::fs::symlink(relative, link);
    #[cfg(windows)]
    let linked = std::os::windows::fs::symlink_file(relative.replace('/', "\\"), link);
    if linked.is_ok() || link.is_file() {
        return Ok(());
    }
    write(link, |target| std::io::copy(&mut std::fs::File::open(blob)?, target).map(drop))
}
