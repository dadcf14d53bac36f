//! Turns Ctrl-C into a cancellation, so that fixtures are torn down and the run so far is reported.

use rtp::Cancel;

/// What a shell reports for a program that Ctrl-C has ended.
pub const EXIT_CODE: u8 = 130;

/// A token that Ctrl-C, SIGTERM or SIGHUP triggers. A second signal ends rtp at once; its interpreters then see their
/// input close, and clean up by themselves.
pub fn on_signal() -> Cancel {
    let cancel = Cancel::new();
    let triggered = cancel.clone();
    let handler = move || {
        if triggered.is_cancelled() {
            std::process::exit(EXIT_CODE.into());
        }
        triggered.cancel();
    };
    if let Err(error) = ctrlc::set_handler(handler) {
        tracing::debug!(%error, "a signal will end rtp at once");
    }
    cancel
}
