//! Feedback while you type: watch mode, a language server, and examples of how code is used.
//!
//! All three are given their [`Scorer`](rtp_core::Scorer), and the first two follow the project through a
//! [`Session`](rtp_engine::Session).
//!
//! ```no_run
//! use rtp_core::{Cancel, FileOrder};
//! use rtp_live::{Options, WatchEvent};
//!
//! let options = Options::new("my-project", |_| Ok(Box::new(FileOrder::new())));
//! rtp_live::watch(options, &Cancel::new(), |event| match event {
//!     WatchEvent::Failed { id, message, .. } => println!("{id}: {message}"),
//!     WatchEvent::Finished(progress) => println!("{} passed", progress.passed()),
//!     _ => {}
//! })?;
//! # Ok::<(), rtp_live::Error>(())
//! ```

mod error;
mod examples;
mod folders;
mod lsp;
mod options;
mod saves;
mod watch;

pub use error::{Error, Result};
pub use examples::{Example, ExampleKind, Examples};
pub use lsp::serve_lsp;
pub use options::Options;
pub use rtp_engine::Progress;
pub use watch::{WatchEvent, watch};
