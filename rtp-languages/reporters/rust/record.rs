//! The recorder, which is linked into a project's tests and programs as the crate `__rtp`.
//!
//! It notes which probes each thread passes, and stands in front of the C library's functions for threads, files,
//! variables, programs and sockets. It sleeps unless its log exists. `src/rust/inputs/log.rs` is the other side.
//!
//! It does without `std`, so that a `no_std` crate stays one, and without the global allocator, which a test may count.
#![no_std]
#![allow(clippy::missing_safety_doc)]

#[cfg(not(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64")))]
compile_error!("the recorder is for 64-bit Linux with glibc");

use core::ffi::{c_char, c_int, c_uint, c_void, CStr};
use core::ptr::{copy_nonoverlapping, null_mut};
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, Ordering::Relaxed};
use core::{mem, slice};

type Text = *const c_char;
type Pointer = *mut c_void;
type Routine = unsafe extern "C-unwind" fn(Pointer) -> Pointer;
/// It calls its argument with the name of the current thread.
type Namer = fn(&dyn Fn(&str));

const ENOENT: c_int = 2;
const AT_FDCWD: c_int = -100;
const LONGEST_PATH: usize = 4096;

extern "C" {
    static environ: *const Text;
    fn __errno_location() -> *mut c_int;
    fn __realpath_chk(path: Text, buffer: Pointer, size: usize) -> Pointer;
    fn calloc(count: usize, size: usize) -> Pointer;
    fn close(file: c_int) -> c_int;
    fn dlsym(library: isize, name: Text) -> Pointer;
    fn free(memory: Pointer);
    fn getcwd(buffer: *mut u8, size: usize) -> Text;
    fn getpid() -> c_int;
    fn lseek(file: c_int, offset: i64, whence: c_int) -> i64;
    fn mallinfo2();
    fn memmem(text: *const u8, length: usize, part: *const u8, part_length: usize) -> Text;
    fn mmap(at: Pointer, length: usize, access: c_int, flags: c_int, file: c_int, offset: i64) -> *mut u8;
    fn pthread_getspecific(key: c_uint) -> *mut Thread;
    fn pthread_key_create(key: *mut c_uint, destroy: unsafe extern "C" fn(*mut Thread)) -> c_int;
    fn pthread_setspecific(key: c_uint, thread: *mut Thread) -> c_int;
    fn readlinkat(folder: c_int, path: Text, buffer: *mut u8, size: usize) -> isize;
    fn snprintf(buffer: *mut u8, size: usize, format: Text, ...) -> c_int;
}

/// The start of the log, which all processes of a run share. The records follow.
#[repr(C)]
struct Log {
    size: u64,
    used: AtomicU64,
    threads: AtomicU64,
}

/// A thread's number, and a hash table of what it has already written.
#[repr(C)]
struct Thread {
    number: u64,
    seen: *mut u64,
    mask: usize,
    count: usize,
    routine: Option<Routine>,
    argument: Pointer,
}

/// With this the build fails before glibc 2.33, which lacks some of the functions that are looked up here.
#[used]
static NEW_ENOUGH: unsafe extern "C" fn() = mallinfo2;
static LOG: AtomicPtr<Log> = AtomicPtr::new(null_mut());
static KEY: AtomicU32 = AtomicU32::new(0);
static NAMER: AtomicPtr<()> = AtomicPtr::new(null_mut());

/// It ends each crate's root file. In a test binary it also tells the recorder how to find a thread's name.
#[macro_export]
macro_rules! root {
    () => {
        const _: () = {
            #[used]
            #[link_section = ".init_array"]
            static WAKE: extern "C" fn() = {
                extern "C" fn wake() {
                    $crate::wake();
                    #[cfg(test)]
                    $crate::name_threads_by(|take| {
                        extern crate std;
                        take(std::thread::current().name().unwrap_or(""))
                    });
                }
                wake
            };
        };
    };
}

pub fn name_threads_by(namer: Namer) {
    NAMER.store(namer as *mut (), Relaxed);
}

pub fn wake() {
    unsafe {
        let mut key = 0;
        let Some(log) = LOG.load(Relaxed).is_null().then(|| map(concat!(env!("RTP_LOG"), "\0").as_ptr().cast(), true))
        else {
            return;
        };
        if log.is_empty() || pthread_key_create(&mut key, forget) != 0 {
            return;
        }
        KEY.store(key, Relaxed);
        LOG.store(log.as_ptr().cast_mut().cast(), Relaxed);
        let mut buffer = [0; LONGEST_PATH];
        let program = link(c"/proc/self/exe".as_ptr(), &mut buffer);
        write(b'p', getpid() as u64, &[program]);
        // Only the name of a function in its binary tells which example of the documentation this is.
        if program.ends_with(b"/rust_out") && variable(b"RUSTDOC_DOCTEST_RUN_NB_TEST").is_null() {
            let binary = map(c"/proc/self/exe".as_ptr(), false);
            let start = core::hint::black_box(*b"_DOCTEST_MAIN_").map(|letter| letter.to_ascii_lowercase());
            let name = memmem(binary.as_ptr(), binary.len(), start.as_ptr(), start.len());
            write(b'd', 0, &[bytes(name)]);
        }
    }
}

/// The probe. Its number is never 0.
#[inline(never)]
pub fn hit(probe: u64) {
    if LOG.load(Relaxed).is_null() {
        return;
    }
    unsafe {
        let thread = pthread_getspecific(KEY.load(Relaxed));
        if thread.is_null() || *slot(thread, probe) != probe {
            write_once(probe, b'h', probe, &[]);
        }
    }
}

/// Where a thread's table has this number, or else room for it.
unsafe fn slot(thread: *mut Thread, number: u64) -> *mut u64 {
    let mut at = (number >> 8) as usize;
    loop {
        let slot = (*thread).seen.add(at & (*thread).mask);
        if *slot == number || *slot == 0 {
            return slot;
        }
        at += 1;
    }
}

#[cold]
unsafe fn write_once(number: u64, kind: u8, value: u64, texts: &[&[u8]]) {
    let (error, thread) = (*__errno_location(), current());
    if *slot(thread, number) != number {
        // What a larger table has forgotten is only written again.
        if (*thread).count * 2 > (*thread).mask {
            let (old, size) = ((*thread).seen, 4 * ((*thread).mask + 1));
            ((*thread).seen, (*thread).mask, (*thread).count) = (calloc(size, 8).cast(), size - 1, 0);
            free(old.cast());
        }
        *slot(thread, number) = number;
        (*thread).count += 1;
        write(kind, value, texts);
    }
    *__errno_location() = error;
}

/// A record is its kind, its thread and a value in 16 hexadecimal digits each, a text, and a zero.
unsafe fn write(kind: u8, value: u64, texts: &[&[u8]]) {
    let (log, mut head) = (LOG.load(Relaxed), [kind; 33]);
    let numbers = u128::from((*current()).number) << 64 | u128::from(value);
    for digit in 0..32 {
        head[32 - digit] = b"0123456789abcdef"[(numbers >> (4 * digit)) as usize & 15];
    }
    let length = (head.len() + texts.iter().map(|text| text.len()).sum::<usize>() + 1) as u64;
    let mut at = (*log).used.fetch_add(length, Relaxed);
    if at + length <= (*log).size {
        for part in [&head[..]].iter().chain(texts) {
            copy_nonoverlapping(part.as_ptr(), log.cast::<u8>().add(at as usize), part.len());
            at += part.len() as u64;
        }
    }
}

unsafe fn new_thread() -> *mut Thread {
    let thread = calloc(1, mem::size_of::<Thread>()).cast::<Thread>();
    (*thread).number = (*LOG.load(Relaxed)).threads.fetch_add(1, Relaxed);
    ((*thread).seen, (*thread).mask) = (calloc(512, 8).cast(), 511);
    thread
}

unsafe fn current() -> *mut Thread {
    if pthread_getspecific(KEY.load(Relaxed)).is_null() {
        pthread_setspecific(KEY.load(Relaxed), new_thread());
        write(b't', getpid() as u64, &[]);
    }
    pthread_getspecific(KEY.load(Relaxed))
}

unsafe extern "C" fn forget(thread: *mut Thread) {
    free((*thread).seen.cast());
    free(thread.cast());
}

unsafe extern "C-unwind" fn run_thread(thread: Pointer) -> Pointer {
    let thread = thread.cast::<Thread>();
    pthread_setspecific(KEY.load(Relaxed), thread);
    let result = (*thread).routine.map_or(null_mut(), |routine| routine((*thread).argument));
    match mem::transmute::<*mut (), Option<Namer>>(NAMER.load(Relaxed)) {
        Some(namer) => namer(&|name| write(b'e', 0, &[name.as_bytes()])),
        None => write(b'e', 0, &[]),
    }
    result
}

/// The content of a file, which is empty if it cannot be had.
unsafe fn map(path: Text, is_shared: bool) -> &'static [u8] {
    let file = open(path, if is_shared { 2 } else { 0 }, 0);
    let length = lseek(file, 0, 2).max(0) as usize;
    let start = mmap(null_mut(), length, if is_shared { 3 } else { 1 }, 1, file, 0);
    close(file);
    if start as isize == -1 {
        &[]
    } else {
        slice::from_raw_parts(start, length)
    }
}

unsafe fn link(path: Text, buffer: &mut [u8]) -> &[u8] {
    let length = readlinkat(AT_FDCWD, path, buffer.as_mut_ptr(), buffer.len());
    &buffer[..length.max(0) as usize]
}

unsafe fn bytes(text: Text) -> &'static [u8] {
    if text.is_null() {
        &[]
    } else {
        CStr::from_ptr(text).to_bytes()
    }
}

unsafe fn variable(name: &[u8]) -> Text {
    let mut entry = environ;
    while !entry.is_null() && !(*entry).is_null() {
        if let Some([b'=', ..]) = bytes(*entry).strip_prefix(name) {
            return (*entry).add(name.len() + 1);
        }
        entry = entry.add(1);
    }
    null_mut()
}

unsafe fn note(kind: u8, value: c_int, texts: &[&[u8]]) {
    if !LOG.load(Relaxed).is_null() {
        let letters = texts.iter().flat_map(|text| text.iter().map(|&letter| u64::from(letter)));
        let hash = letters
            .chain([kind.into(), value as u64])
            .fold(1, |hash: u64, it| (hash ^ it).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29));
        write_once(hash | 1, kind, value as u64, texts);
    }
}

/// Notes a path, which may start from an open folder.
unsafe fn note_path(kind: u8, value: c_int, folder: c_int, path: Text) {
    if LOG.load(Relaxed).is_null() || bytes(path).is_empty() {
        return;
    }
    let (error, mut buffer, mut name) = (*__errno_location(), [0; LONGEST_PATH], [0; 32]);
    let start = match (bytes(path), folder) {
        ([b'/', ..], _) => &[],
        (_, AT_FDCWD) => bytes(getcwd(buffer.as_mut_ptr(), buffer.len())),
        _ => {
            snprintf(name.as_mut_ptr(), name.len(), c"/proc/self/fd/%d".as_ptr(), folder);
            link(name.as_ptr().cast(), &mut buffer)
        }
    };
    note(kind, value, &[start, if start.is_empty() { b"" } else { b"/" }, bytes(path)]);
    *__errno_location() = error;
}

unsafe fn note_read(kind: u8, has_failed: bool, folder: c_int, path: Text) {
    note_path(if has_failed && *__errno_location() == ENOENT { b'a' } else { kind }, 0, folder, path);
}

/// A file that is only written, or is made anew, is no input.
unsafe fn note_open(file: c_int, flags: c_int, folder: c_int, path: Text) {
    const O_EXCL_OR_TRUNC: c_int = 0o1200;
    if flags & 3 != 1 && flags & O_EXCL_OR_TRUNC == 0 {
        note_read(b'o', file < 0, folder, path);
    }
}

/// The C library's own function of this name.
macro_rules! next {
    ($name:ident($($type:ty),*) -> $result:ty) => {{
        static NEXT: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
        if NEXT.load(Relaxed).is_null() {
            NEXT.store(dlsym(-1, concat!(stringify!($name), "\0").as_ptr().cast()), Relaxed);
        }
        mem::transmute::<Pointer, unsafe extern "C" fn($($type),*) -> $result>(NEXT.load(Relaxed))
    }};
}

/// Functions that call the C library's, and then take their note.
macro_rules! noted {
    ($([$($name:ident)+] $arguments:tt -> $result:ident: $type:ty => $note:expr;)*) => {
        $($(noted!(@one $name $arguments -> $result: $type => $note);)+)*
    };
    (@one $name:ident($($argument:ident: $argument_type:ty),*) -> $result:ident: $type:ty => $note:expr) => {
        #[no_mangle]
        pub unsafe extern "C" fn $name($($argument: $argument_type),*) -> $type {
            let $result = next!($name($($argument_type),*) -> $type)($($argument),*);
            $note;
            $result
        }
    };
}

noted! {
    [open open64] (path: Text, flags: c_int, mode: c_uint) -> file: c_int => note_open(file, flags, AT_FDCWD, path);
    [openat openat64] (folder: c_int, path: Text, flags: c_int, mode: c_uint) -> file: c_int => note_open(file, flags, folder, path);
    [fopen fopen64] (path: Text, mode: Text) -> file: Pointer => if bytes(mode).starts_with(b"r") { note_read(b'o', file.is_null(), AT_FDCWD, path) };
    [opendir] (path: Text) -> folder: Pointer => note_read(b'o', folder.is_null(), AT_FDCWD, path);
    [access] (path: Text, mode: c_int) -> code: c_int => note_read(b's', code < 0, AT_FDCWD, path);
    [stat stat64 lstat lstat64] (path: Text, about: Pointer) -> code: c_int => note_read(b's', code < 0, AT_FDCWD, path);
    [statx] (folder: c_int, path: Text, flags: c_int, mask: c_uint, about: Pointer) -> code: c_int => note_read(b's', code < 0, folder, path);
    [readlink] (path: Text, buffer: Pointer, size: usize) -> length: isize => note_read(b's', length < 0, AT_FDCWD, path);
    [connect] (socket: c_int, address: *const u8, length: c_uint) -> code: c_int => note_address(address, length);
    [sendto] (socket: c_int, data: Pointer, size: usize, flags: c_int, address: *const u8, length: c_uint) -> sent: isize => note_address(address, length);
    [bind] (socket: c_int, address: *const u8, length: c_uint) -> code: c_int => if code == 0 { note_binding(socket) };
    [getaddrinfo] (host: Text, service: Text, hints: Pointer, found: Pointer) -> code: c_int => if bytes(host) != b"localhost" { note(b'n', 0, &[]) };
    [posix_spawn posix_spawnp] (child: *mut c_int, path: Text, actions: Pointer, settings: Pointer, words: Pointer, variables: Pointer) -> code: c_int
        => note(b'x', if code == 0 && !child.is_null() { *child } else { 0 }, &[bytes(path)]);
    [system] (line: Text) -> code: c_int => note(b'x', 0, &[]);
}

/// The port of an address on this machine, and the path of a local socket.
unsafe fn place_of<'a>(address: *const u8, length: c_uint) -> (c_int, &'a [u8]) {
    match slice::from_raw_parts(address, length as usize) {
        [1, 0, path @ ..] => (0, path.split(|letter| *letter == 0).next().unwrap_or(&[])),
        [2, 0, high, low, 127 | 0, ..] | [10, 0, high, low, _, _, _, _, 0, 0, ..] => {
            (u16::from_be_bytes([*high, *low]).into(), &[])
        }
        _ => (0, &[]),
    }
}

unsafe fn note_address(address: *const u8, length: c_uint) {
    if !address.is_null() {
        let (port, path) = place_of(address, length);
        note(b'n', port, &[path]);
    }
}

/// A test that talks to a socket which the run itself has bound does not depend on the network.
unsafe fn note_binding(socket: c_int) {
    let (mut address, mut length) = ([0; 128], 128);
    next!(getsockname(c_int, *mut u8, *mut c_uint) -> c_int)(socket, address.as_mut_ptr(), &mut length);
    let (port, path) = place_of(address.as_ptr(), length.min(128));
    note(b'b', port, &[path]);
}

/// Up to glibc 2.35, `dlsym` would find a version of it that needs a buffer.
#[no_mangle]
pub unsafe extern "C" fn realpath(path: Text, buffer: Pointer) -> Pointer {
    let real = __realpath_chk(path, buffer, LONGEST_PATH);
    note_read(b's', real.is_null(), AT_FDCWD, path);
    real
}

/// It does not come back if it succeeds.
#[no_mangle]
pub unsafe extern "C" fn execvp(path: Text, words: Pointer) -> c_int {
    note(b'x', getpid(), &[bytes(path)]);
    next!(execvp(Text, Pointer) -> c_int)(path, words)
}

/// An allocator may call it while it starts, when `dlsym` must not be called.
#[no_mangle]
pub unsafe extern "C" fn getenv(name: Text) -> Text {
    note(b'v', 0, &[bytes(name)]);
    variable(bytes(name))
}

#[no_mangle]
pub unsafe extern "C" fn pthread_create(id: Pointer, settings: Pointer, routine: Routine, argument: Pointer) -> c_int {
    let create = next!(pthread_create(Pointer, Pointer, Routine, Pointer) -> c_int);
    if LOG.load(Relaxed).is_null() {
        return create(id, settings, routine, argument);
    }
    let thread = new_thread();
    ((*thread).routine, (*thread).argument) = (Some(routine), argument);
    write(b'c', (*thread).number, &[]);
    create(id, settings, run_thread, thread.cast())
}
