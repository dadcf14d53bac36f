//! Tells the packages from the flags in the arguments of `go test`, by Go's own rules.

/// The flags that have a value in the next word.
const WITH_VALUE: &str = "C asmflags bench benchtime blockprofile blockprofilerate buildmode compiler count covermode \
    coverpkg coverprofile cpu cpuprofile exec fuzz fuzzminimizetime fuzztime gccgoflags gcflags installsuffix ldflags \
    list memprofile memprofilerate mod modfile mutexprofile mutexprofilefraction o outputdir overlay p parallel pgo \
    pkgdir run shuffle skip tags timeout toolexec trace vet";
/// The other flags of Go. Any further one is the test binary's, and ends the list of packages.
const SWITCHES: &str = "a artifacts asan benchmem buildvcs c cover failfast fullpath h help json linkshared modcacherw \
    msan n race short trimpath v work x";
/// The flags that decide which files a package has.
const FOR_LIST: [&str; 7] = ["tags", "race", "msan", "asan", "mod", "modfile", "overlay"];

#[derive(Clone, Debug, Default)]
pub(super) struct Arguments {
    /// `-C` and its folder, which must come before all else.
    pub first: Vec<String>,
    pub packages: Vec<String>,
    /// All other words, in their order. Those for the test binary have no name.
    flags: Vec<Flag>,
    /// The flags of `GOFLAGS`, which hold unless the command has the same.
    defaults: Vec<Flag>,
}

#[derive(Clone, Debug, Default)]
struct Flag {
    name: String,
    value: String,
    words: Vec<String>,
}

impl Flag {
    fn for_binary<'a>(words: impl IntoIterator<Item = &'a String>) -> Self {
        Self { words: words.into_iter().cloned().collect(), ..Self::default() }
    }
}

impl Arguments {
    pub fn read(words: &[String]) -> Self {
        let (mut read, mut words) = (Self::default(), words.iter());
        let (mut takes_packages, mut may_be_value) = (true, false);
        while let Some(word) = words.next() {
            let is_flag = word.starts_with('-');
            let follows_unknown_flag = std::mem::take(&mut may_be_value);
            if !is_flag && takes_packages {
                read.packages.push(word.clone());
                continue;
            }
            if matches!(word.as_str(), "--" | "-args" | "--args") || !(is_flag || follows_unknown_flag) {
                read.flags.push(Flag::for_binary([word].into_iter().chain(words)));
                break;
            }
            let plain = word.trim_start_matches('-').trim_start_matches("test.");
            let (name, attached) = plain.split_once('=').map_or((plain, None), |(name, value)| (name, Some(value)));
            let is_among = |names: &str| is_flag && names.split_whitespace().any(|known| known == name);
            if !is_among(WITH_VALUE) && !is_among(SWITCHES) {
                (takes_packages, may_be_value) = (false, is_flag && attached.is_none());
                read.flags.push(Flag::for_binary([word]));
                continue;
            }
            takes_packages &= read.packages.is_empty();
            let next = if attached.is_none() && is_among(WITH_VALUE) { words.next() } else { None };
            let value = attached.or(next.map(String::as_str)).unwrap_or("true").to_owned();
            let words = [word].into_iter().chain(next).cloned().collect();
            if name == "C" {
                read.first = words;
            } else {
                read.flags.push(Flag { name: name.to_owned(), value, words });
            }
        }
        read
    }

    pub fn with_defaults(self, goflags: &str) -> Self {
        let words = shlex::split(&goflags.replace('\\', r"\\")).unwrap_or_default();
        Self { defaults: Self::read(&words).flags, ..self }
    }

    /// The value that Go will use for a flag. That of a switch is `true`.
    pub fn value(&self, name: &str) -> Option<&str> {
        let last = self.defaults.iter().chain(&self.flags).rfind(|flag| flag.name == name)?;
        Some(last.value.as_str()).filter(|value| !matches!(*value, "" | "false"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    /// The words that follow the packages, less the flags with these names.
    pub fn flags_without<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a String> {
        self.flags.iter().filter(|flag| !names.contains(&flag.name.as_str())).flat_map(|flag| &flag.words)
    }

    /// A pattern for subtests is among them, since a test that passes under it has not run whole.
    pub fn flags_that_alter_results(&self) -> Vec<String> {
        let is_harmless = |flag: &&Flag| match flag.name.as_str() {
            "failfast" | "json" | "p" | "v" => true,
            "count" => flag.value == "1",
            "run" | "skip" => !flag.value.contains('/'),
            _ => false,
        };
        self.flags.iter().filter(|flag| !is_harmless(flag)).flat_map(|flag| flag.words.clone()).collect()
    }

    pub fn flags_for_list(&self) -> impl Iterator<Item = &String> {
        self.flags.iter().filter(|flag| FOR_LIST.contains(&flag.name.as_str())).flat_map(|flag| &flag.words)
    }

    /// The folder that `-C` names.
    pub fn folder(&self) -> &str {
        match &self.first[..] {
            [_, folder] => folder,
            [flag] => flag.split_once('=').map_or("", |(_, folder)| folder),
            _ => "",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Arguments {
        Arguments::read(&Vec::from_iter(line.split(' ').map(str::to_owned)))
    }

    #[test]
    fn only_the_first_run_of_plain_words_are_packages() {
        let cases = [
            ("./... -db scratch", "./..."),
            ("-db scratch", ""),
            ("-db=scratch ./a", ""),
            ("-run X -v ./a ./b -count 1 c", "./a ./b"),
            ("-C sub --test.run=X . -args ./b", "."),
        ];
        for (line, packages) in cases {
            assert_eq!(read(line).packages.join(" "), packages, "{line}");
        }
    }

    #[test]
    fn the_last_flag_before_those_of_the_binary_counts() {
        let arguments =
            read("-run A . -db scratch -run=B -v=false -args -run C").with_defaults("-run=D '-skip=E F' -v");
        assert_eq!(["run", "skip", "v"].map(|name| arguments.value(name)), [Some("B"), Some("E F"), None]);
        let rest = Vec::from_iter(arguments.flags_without(&["run"]).map(String::as_str));
        assert_eq!(rest.join(" "), "-db scratch -v=false -args -run C");
    }
}
