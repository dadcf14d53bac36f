//! The process between rtp and a command, which ends the command's whole tree even if rtp is killed.
//!
//! It is a fork of rtp that never starts another program, so that a library needs no binary beside it. A fork of a
//! process with threads may not allocate or take a lock, which is why all here is system calls.

use std::io;
use std::os::fd::RawFd;
use std::ptr::null_mut;

use libc::{c_int, pid_t};

const TICK_MILLISECONDS: c_int = 20;
const TICKS_TO_LEAVE: u128 = crate::TIME_TO_LEAVE.as_millis() / TICK_MILLISECONDS as u128;
/// The lifeline is moved here, so that every other descriptor can be closed.
const LIFELINE: RawFd = 0;

/// Returns in the process that is to become the command. Its parent stays behind as the guard.
pub(crate) fn fork_under_guard(lifeline: RawFd) -> io::Result<()> {
    // SAFETY: these calls take no pointers.
    unsafe {
        // Neither Ctrl-C nor a signal to rtp's whole group may reach the guard.
        libc::setsid();
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
        match libc::fork() {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                libc::setsid();
                // A shell starts a job in the background with this ignored, and it is how a command is interrupted.
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                #[cfg(target_os = "linux")]
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL, 0, 0, 0);
                Ok(())
            }
            command => {
                libc::dup2(lifeline, LIFELINE);
                close_the_rest();
                guard(command);
                libc::_exit(0)
            }
        }
    }
}

fn close_the_rest() {
    // SAFETY: the guard uses none of these descriptors, and never returns to code that does.
    unsafe {
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, 1, libc::c_uint::MAX, 0) == 0 {
            return;
        }
        for descriptor in 1..10_240 {
            libc::close(descriptor);
        }
    }
}

extern "C" fn wake_up(_: c_int) {}

fn guard(command: pid_t) {
    // SAFETY: the handler does nothing, and each pointer is to a local that outlives its call.
    unsafe {
        libc::signal(libc::SIGCHLD, wake_up as extern "C" fn(c_int) as libc::sighandler_t);
        // It has rtp's name, so a signal for rtp may come here too. It leaves when the lifeline closes.
        for signal in [libc::SIGPIPE, libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            libc::signal(signal, libc::SIG_IGN);
        }
        send(command);
        let mut has_ended = false;
        loop {
            has_ended |= reap(command);
            let mut lifeline = libc::pollfd { fd: LIFELINE, events: libc::POLLIN, revents: 0 };
            if libc::poll(&mut lifeline, 1, TICK_MILLISECONDS) > 0 {
                break;
            }
        }
        // A word from rtp lets the rest live.
        if libc::read(LIFELINE, [0u8].as_mut_ptr().cast(), 1) == 1 {
            return;
        }
        if !has_ended {
            libc::kill(-command, libc::SIGINT);
            for _ in (0..TICKS_TO_LEAVE).take_while(|_| !reap(command)) {
                libc::poll(null_mut(), 0, TICK_MILLISECONDS);
            }
        }
        libc::kill(-command, libc::SIGKILL);
        // The children of each one that is killed become ours.
        while kill_children() {
            libc::waitpid(-1, null_mut(), 0);
        }
    }
}

fn send(number: c_int) {
    // SAFETY: the pointer is to four bytes.
    unsafe { libc::write(LIFELINE, number.to_ne_bytes().as_ptr().cast(), 4) };
}

/// Reaps whatever has ended. If the command is among that, it sends its status and returns true.
fn reap(command: pid_t) -> bool {
    let (mut status, mut has_ended) = (0, false);
    // SAFETY: the pointer is to a local.
    while let pid @ 1.. = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
        if pid == command {
            send(status);
            has_ended = true;
        }
    }
    has_ended
}

/// Returns whether there were any. Only Linux lists them.
fn kill_children() -> bool {
    let mut list = [0u8; 4096];
    // SAFETY: the path ends in a zero, and no more is read than `list` holds.
    let length = unsafe {
        let file = libc::open(c"/proc/thread-self/children".as_ptr(), libc::O_RDONLY);
        let length = libc::read(file, list.as_mut_ptr().cast(), list.len());
        libc::close(file);
        usize::try_from(length).unwrap_or(0)
    };
    // A number that the end of the buffer has cut lacks its space.
    let words = list[..length].split_inclusive(|&byte| byte == b' ').filter_map(|word| word.strip_suffix(b" "));
    let mut has_killed = false;
    for pid in words.filter_map(|word| str::from_utf8(word).ok()?.parse::<pid_t>().ok()) {
        // SAFETY: the call takes no pointers.
        has_killed |= unsafe { libc::kill(pid, libc::SIGKILL) } == 0;
    }
    has_killed
}
