//! Recorded calls: what each function was given, what it answered, and what it called.
//!
//! A [`Recording`] is filled by `rtp record` from a Python program, or by [`import_log`] from a Java log.
//!
//! ```
//! use rtp_trace::calls::Recording;
//!
//! let recording = Recording::parse(concat!(
//!     r#"{"format":1}"#, "\n",
//!     r#"{"language":"python","module":"tax","name":"rate","file":"tax.py","#,
//!     r#""arguments":[{"name":"country","position":0,"value":{"str":"DE"}}],"outcome":{"returned":{"int":19}}}"#,
//! ))?;
//! let call = recording.of_function("tax.py", "rate").next().unwrap();
//! assert_eq!(call.to_string(), r#"rate(country="DE") -> 19"#);
//! # Ok::<(), rtp_trace::calls::Error>(())
//! ```

mod call;
mod error;
mod import;
mod language;
mod recording;
mod secrets;
mod value;

pub use call::{Argument, Call, Outcome};
pub use error::Error;
pub use import::{Imported, Skipped, import_log};
pub use language::Language;
pub use recording::Recording;
pub use secrets::Secrets;
pub use value::{Object, Value};
