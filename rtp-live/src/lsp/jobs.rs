//! What the other threads of the language server send to the one that answers requests.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lsp_server::{Request, RequestId};
use lsp_types::Uri;
use rtp_core::Cancel;

use crate::saves::Save;

/// Work for the thread that owns the editor's buffers.
pub(super) enum Job {
    Request(Request, Cancel),
    /// A document's whole text, or none once it is closed.
    Edited(Uri, Option<String>),
    Saved(Save),
    /// A run has recorded the lines of its tests.
    Recorded,
    CancelRun,
    Stop,
}

/// The requests that have no answer yet. Whoever takes one out answers it.
#[derive(Clone, Default)]
pub(super) struct Pending(Arc<Mutex<HashMap<RequestId, Cancel>>>);

impl Pending {
    pub fn lock(&self) -> MutexGuard<'_, HashMap<RequestId, Cancel>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self, id: &RequestId) -> bool {
        self.lock().remove(id).inspect(Cancel::cancel).is_some()
    }
}
