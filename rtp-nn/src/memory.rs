//! How much memory this process may still take.

use std::path::Path;

/// The files of a control group's memory controller, in one version of that interface.
struct Controller {
    mount: &'static str,
    /// What stands between the colons on its line of `/proc/self/cgroup`.
    name: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The entries of `memory.stat` for cached files, which count as used but are given up on demand.
    cache: [&'static str; 2],
}

const CONTROLLERS: [Controller; 2] = [
    Controller {
        mount: "/sys/fs/cgroup",
        name: "",
        limit: "memory.max",
        usage: "memory.current",
        cache: ["active_file ", "inactive_file "],
    },
    Controller {
        mount: "/sys/fs/cgroup/memory",
        name: "memory",
        limit: "memory.limit_in_bytes",
        usage: "memory.usage_in_bytes",
        cache: ["total_active_file ", "total_inactive_file "],
    },
];

/// Free memory and swap in bytes, within what the container has left. Only Linux tells; elsewhere the system pages.
pub(crate) fn available() -> Option<u64> {
    available_in(&|path| std::fs::read_to_string(path).ok())
}

type Read<'a> = &'a dyn Fn(&Path) -> Option<String>;

fn available_in(read: Read<'_>) -> Option<u64> {
    let mut least = free(&read(Path::new("/proc/meminfo"))?)?;
    let groups = read(Path::new("/proc/self/cgroup")).unwrap_or_default();
    for controller in &CONTROLLERS {
        let own = groups.lines().find_map(|line| {
            let (names, path) = line.split_once(':')?.1.split_once(":/")?;
            names.split(',').any(|name| name == controller.name).then_some(path)
        });
        // A limit may be set on this process's group or on any above it. A container sees only the topmost.
        for group in Path::new(own.unwrap_or("")).ancestors() {
            least = least.min(controller.left(&Path::new(controller.mount).join(group), read).unwrap_or(u64::MAX));
        }
    }
    Some(least)
}

impl Controller {
    /// What a group may still take, if it has a limit.
    fn left(&self, group: &Path, read: Read<'_>) -> Option<u64> {
        let bytes = |file: &str| read(&group.join(file))?.trim().parse::<u64>().ok();
        let limit = bytes(self.limit)?;
        let statistics = read(&group.join("memory.stat")).unwrap_or_default();
        let cached: u64 = self.cache.iter().filter_map(|name| number_after(&statistics, name)).sum();
        Some(limit.saturating_sub(bytes(self.usage).unwrap_or(0).saturating_sub(cached)))
    }
}

/// The number on the line that starts with `name`.
fn number_after(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

fn free(meminfo: &str) -> Option<u64> {
    Some((number_after(meminfo, "MemAvailable:")? + number_after(meminfo, "SwapFree:").unwrap_or(0)) * 1024)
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

#[test]
fn what_a_container_already_uses_is_not_free() {
    let with = |files: &[(&str, &str)]| {
        let all = [&[("/proc/meminfo", "MemAvailable: 1 kB\n")], files].concat();
        available_in(&|path| all.iter().find(|(name, _)| Path::new(name) == path).map(|(_, text)| (*text).to_owned()))
    };
    let limit = ("/sys/fs/cgroup/memory.max", "1000\n");
    let usage = ("/sys/fs/cgroup/memory.current", "900\n");
    let cache = ("/sys/fs/cgroup/memory.stat", "anon 600\ninactive_file 200\nactive_file 100\n");
    assert_eq!(with(&[("/sys/fs/cgroup/memory.max", "max\n"), usage]), Some(1024));
    assert_eq!(with(&[limit, usage]), Some(100));
    assert_eq!(with(&[limit, usage, cache]), Some(400));
    assert_eq!(with(&[limit, ("/sys/fs/cgroup/memory.current", "1001\n")]), Some(0));
    assert_eq!(
        with(&[limit, ("/proc/self/cgroup", "0::/ci/job\n"), ("/sys/fs/cgroup/ci/memory.max", "70\n")]),
        Some(70)
    );
    let first_version = [
        ("/proc/self/cgroup", "4:cpu:/\n3:memory:/docker/1\n"),
        ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "500\n"),
        ("/sys/fs/cgroup/memory/memory.usage_in_bytes", "450\n"),
    ];
    assert_eq!(with(&first_version), Some(50));
}
