//! How much memory this process may still take.

use std::fs::read_to_string;

/// Free memory and swap in bytes, within the container's limit. Only Linux tells; elsewhere the system pages.
pub(crate) fn available() -> Option<u64> {
    let limit = read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|text| text.trim().parse().ok());
    let free = free(&read_to_string("/proc/meminfo").ok()?)?;
    Some(free.min(limit.unwrap_or(u64::MAX)))
}

fn free(meminfo: &str) -> Option<u64> {
    let kibibytes = |name: &str| {
        meminfo.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse::<u64>().ok())
    };
    Some((kibibytes("MemAvailable:")? + kibibytes("SwapFree:").unwrap_or(0)) * 1024)
}

/// A size for a message.
pub(crate) fn megabytes(bytes: u64) -> String {
    format!("{} MB", bytes.div_ceil(1_000_000))
}

#[test]
fn swap_counts_as_free() {
    assert_eq!(free("MemTotal: 9 kB\nMemAvailable:   3 kB\nSwapFree: 2 kB\n"), Some(5 * 1024));
    assert_eq!(free("MemTotal: 9 kB\n"), None);
}
