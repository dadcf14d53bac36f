//! Stands in for the recorded program: signals go on to it, and rtp ends as it ended.

use std::io;
use std::process::{Command, ExitCode, ExitStatus};

#[cfg(unix)]
pub use unix::{end_like, run};

#[cfg(not(unix))]
pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
    command.status()
}

#[cfg(not(unix))]
pub fn end_like(status: ExitStatus) -> ExitCode {
    std::process::exit(status.code().unwrap_or(1))
}

#[cfg(unix)]
mod unix {
    use std::os::unix::process::ExitStatusExt;
    use std::sync::atomic::{AtomicI32, Ordering};

    use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int, c_void, siginfo_t};

    use super::{Command, ExitCode, ExitStatus, io};

    /// The program's process id while it runs, and else 0.
    static CHILD: AtomicI32 = AtomicI32::new(0);

    /// Runs `command` to its end, in rtp's own process group and terminal.
    ///
    /// Signals stay caught afterwards, so that a second Ctrl-C does not lose the recording.
    pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
        // It is started first, to inherit the signals that rtp was told to ignore.
        let mut child = command.spawn()?;
        CHILD.store(child.id().cast_signed(), Ordering::SeqCst);
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2] {
            // SAFETY: all zeroes are a valid `sigaction`, and `forward` calls only what a handler may call.
            unsafe {
                let mut action: libc::sigaction = std::mem::zeroed();
                action.sa_sigaction = forward as *const () as libc::sighandler_t;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
        let status = child.wait();
        CHILD.store(0, Ordering::SeqCst);
        status
    }

    extern "C" fn forward(signal: c_int, about: *mut siginfo_t, _: *mut c_void) {
        let child = CHILD.load(Ordering::SeqCst);
        // SAFETY: the system passes a valid `siginfo_t` to a handler that was installed with `SA_SIGINFO`.
        unsafe {
            // What the terminal sends has no sender, and has reached the program too.
            let sender = (*about).si_pid();
            let from_keys = sender == 0 && matches!(signal, SIGINT | SIGQUIT);
            if child != 0 && sender != child && !from_keys {
                libc::kill(child, signal);
            }
        }
    }

    /// The same exit code, or death by the same signal, which tells a shell to stop its script too.
    pub fn end_like(status: ExitStatus) -> ExitCode {
        let signal = status.signal().unwrap_or(0);
        // The others would leave a core dump of rtp.
        if matches!(signal, SIGHUP | SIGINT | SIGTERM | libc::SIGKILL | libc::SIGPIPE) {
            // SAFETY: neither call touches memory.
            unsafe {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
        }
        ExitCode::from(status.code().unwrap_or(128 + signal) as u8)
    }
}
