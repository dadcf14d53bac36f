//! Sorts the user's arguments for `go test`, since rtp chooses packages and tests itself.

/// The flags that have a value in the next word.
const WITH_VALUE: &str = "asmflags bench benchtime blockprofile count covermode coverpkg coverprofile cpu cpuprofile exec \
    fuzz fuzztime gcflags ldflags memprofile mod modfile mutexprofile outputdir overlay p parallel pgo run shuffle skip \
    tags timeout toolexec trace vet";
/// The flags that decide which files a package has.
const FOR_LIST: [&str; 7] = ["tags", "race", "msan", "asan", "mod", "modfile", "overlay"];

#[derive(Default)]
pub(super) struct Arguments {
    pub packages: Vec<String>,
    pub flags: Vec<String>,
    pub for_list: Vec<String>,
    /// `-args` and all that follows it.
    pub for_binary: Vec<String>,
    names: Vec<String>,
}

impl Arguments {
    pub fn sort(words: &[String]) -> Self {
        let end = words.iter().position(|word| word == "-args").unwrap_or(words.len());
        let mut sorted = Self { for_binary: words[end..].to_vec(), ..Self::default() };
        let mut words = words[..end].iter();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                sorted.packages.push(word.clone());
                continue;
            }
            let name = word.trim_start_matches('-').trim_start_matches("test.").split('=').next().unwrap_or_default();
            let has_value = !word.contains('=') && WITH_VALUE.split(' ').any(|known| known == name);
            let flag = Vec::from_iter([word].into_iter().chain(has_value.then(|| words.next()).flatten()).cloned());
            sorted.for_list.extend(flag.iter().filter(|_| FOR_LIST.contains(&name)).cloned());
            sorted.flags.extend(flag);
            sorted.names.push(name.to_owned());
        }
        sorted
    }

    pub fn has(&self, flag: &str) -> bool {
        self.names.iter().any(|name| name == flag)
    }
}
