//! Shares work among a fixed set of workers, each with state of its own.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::Result;

/// Does two things at the same time, and returns both results.
pub(crate) fn both<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|scope| {
        let second = scope.spawn(second);
        (first(), second.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Runs `work` once for each worker, all at the same time, and returns the results in order.
pub(crate) fn each<W: Send, T: Send>(
    workers: &mut [W],
    work: impl Fn(usize, &mut W) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    std::thread::scope(|scope| {
        let work = &work;
        let spawn = |(index, worker)| scope.spawn(move || work(index, worker));
        let threads: Vec<_> = workers.iter_mut().enumerate().map(spawn).collect();
        let joined = threads.into_iter().map(|thread| thread.join());
        joined.map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

/// Gives each item to the next free worker, and returns the results in the items' order. After an
/// error, no further item is started.
pub(crate) fn share<W: Send, I: Sync, T: Send>(
    workers: &mut [W],
    items: &[I],
    work: impl Fn(&mut W, &I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let by_worker = each(workers, |_, worker| {
        let mut done = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { return Ok(done) };
            let result = work(worker, item);
            done.push((index, result.inspect_err(|_| next.store(items.len(), Ordering::Relaxed))?));
        }
    })?;
    let mut done: Vec<(usize, T)> = by_worker.into_iter().flatten().collect();
    done.sort_by_key(|(index, _)| *index);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
