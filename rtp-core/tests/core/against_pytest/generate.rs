//! Makes small random projects, in the form that [`crate::files`] reads.

use fastrand::Rng;

const FOLDERS: [&str; 8] = ["", "tests/", "tests/", "tests/unit/", "tests/old/", "checks/", "src/shop/", "build/"];
const FILE_NAMES: [&str; 7] = ["test_{}", "test_{}", "test_{}", "m{}_test", "check_{}", "Base{}", "base_{}"];
/// From outside the test code, discovery follows the import of a `unittest.TestCase` only under names like these.
const CLASS_NAMES: [&str; 5] = ["Test{}", "Test{}", "Test{}", "Cart{}Suite", "Shared{}Case"];
/// There are few, so that they often override each other.
const FUNCTION_NAMES: [&str; 8] = ["test_a", "test_b", "test_c", "testD", "it_works", "make", "_test_e", "runTest"];
const METHOD_DECORATORS: [&str; 7] = [
    "@abc.abstractmethod",
    "@abstractmethod",
    "@property",
    "@functools.cached_property",
    "@classmethod",
    "@pytest.fixture",
    "@pytest.mark.parametrize('x', [1, 2])",
];
const PREAMBLE: &str = "import abc, functools, pytest, unittest\nfrom abc import ABC, abstractmethod\n";

/// A Python file, with the names that other files can import from it.
struct Module {
    path: String,
    classes: Vec<String>,
    functions: Vec<String>,
}

struct Generator {
    random: Rng,
    modules: Vec<Module>,
    /// Makes the names of files and classes unique.
    serial: usize,
}

pub fn project(seed: u64) -> String {
    let mut generator = Generator { random: Rng::with_seed(seed), modules: Vec::new(), serial: 0 };
    let mut text = String::new();
    for _ in 0..generator.random.usize(3..8) {
        text += &generator.module();
    }
    for folder in ["tests/", "tests/unit/", "checks/", "src/shop/"] {
        if generator.chance(40) {
            text += &format!("\n#- {folder}__init__.py\n{}", generator.docstring(""));
        }
    }
    for path in ["test_guide.txt", "tests/guide.rst"] {
        if generator.chance(25) {
            text += &format!("\n#- {path}\n>>> 1\n1");
        }
    }
    let mut files = ["pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];
    generator.random.shuffle(&mut files);
    for file in &files[..generator.random.usize(1..3)] {
        text += &generator.settings_file(file);
    }
    text
}

impl Generator {
    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn unique(&mut self, patterns: &[&str]) -> String {
        self.serial += 1;
        self.pick(patterns).replace("{}", &self.serial.to_string())
    }

    fn docstring(&mut self, indent: &str) -> String {
        if self.chance(25) { format!("{indent}'''\n{indent}>>> 1\n{indent}1\n{indent}'''\n") } else { String::new() }
    }

    fn module(&mut self) -> String {
        let path = format!("{}{}.py", self.pick(&FOLDERS), self.unique(&FILE_NAMES));
        let mut module = Module { path, classes: Vec::new(), functions: Vec::new() };
        let mut text = format!("\n#- {}\n{}{PREAMBLE}", module.path, self.docstring(""));
        // How the classes that this file can extend are written in it.
        let mut bases = Vec::new();
        for _ in 0..self.random.usize(1..7) {
            match self.random.u32(..10) {
                0..3 if !self.modules.is_empty() => text += &self.import(&mut module, &mut bases),
                0..5 => {
                    let name = self.pick(&FUNCTION_NAMES);
                    let prefix = self.pick(&["", "", "", "async ", "@pytest.fixture\n"]);
                    text += &format!("{prefix}def {name}(): pass\n");
                    module.functions.push(name.to_owned());
                }
                5 if !module.classes.is_empty() => {
                    text += &format!("{} = {}\n", self.unique(&["TestAlias{}"]), self.pick(&module.classes));
                }
                _ => {
                    let name = self.unique(&CLASS_NAMES);
                    text += &self.class(&name, &bases, "");
                    module.classes.push(name.clone());
                    bases.push(name);
                }
            }
        }
        if self.chance(15) && !module.classes.is_empty() {
            let listed = [module.classes.last(), module.functions.first()].into_iter().flatten();
            text += &format!("__all__ = {:?}\n", listed.collect::<Vec<_>>());
        }
        self.modules.push(module);
        text
    }

    fn import(&mut self, into: &mut Module, bases: &mut Vec<String>) -> String {
        let source = self.random.usize(..self.modules.len());
        let Module { path, classes, functions } = &self.modules[source];
        let (classes, functions) = (classes.clone(), functions.clone());
        let dotted = path.trim_end_matches(".py").replace('/', ".");
        match self.random.u32(..5) {
            0 | 1 if !classes.is_empty() => {
                let class = self.pick(&classes);
                let name = if self.chance(30) { self.unique(&CLASS_NAMES) } else { class.clone() };
                into.classes.push(name.clone());
                bases.push(name.clone());
                format!("from {dotted} import {class} as {name}\n")
            }
            2 if !classes.is_empty() => {
                let name = self.unique(&["module{}"]);
                bases.push(format!("{name}.{}", self.pick(&classes)));
                format!("import {dotted} as {name}\n")
            }
            3 if !functions.is_empty() => format!("from {dotted} import (\n    {},\n)\n", self.pick(&functions)),
            _ => format!("from {dotted} import *\n"),
        }
    }

    fn class(&mut self, name: &str, known_bases: &[String], indent: &str) -> String {
        let mut bases: Vec<String> = known_bases.iter().rev().filter(|_| self.chance(40)).take(2).cloned().collect();
        for external in ["unittest.TestCase", "ABC", "metaclass=abc.ABCMeta"] {
            if self.chance(15) {
                bases.push(external.to_owned());
            }
        }
        let inside = format!("{indent}    ");
        let mut text =
            format!("{indent}class {name}({}):\n{}{inside}pass\n", bases.join(", "), self.docstring(&inside));
        for _ in 0..self.random.usize(0..5) {
            let member = self.pick(&FUNCTION_NAMES);
            text += &match self.random.u32(..24) {
                0 => format!("{inside}__test__ = {}\n", self.pick(&["True", "False"])),
                1 => format!("{inside}def __init__(self, *names): super().__init__(*names)\n"),
                2 => format!("{inside}{member} = None\n"),
                3 | 4 if indent.len() < 8 => {
                    let nested = self.unique(&CLASS_NAMES);
                    self.class(&nested, known_bases, &inside)
                }
                5..12 => format!("{inside}{}\n{inside}def {member}(self, x): pass\n", self.pick(&METHOD_DECORATORS)),
                _ => format!("{inside}def {member}(self): pass\n"),
            };
        }
        text
    }

    /// A file or folder that exists.
    fn place(&mut self) -> String {
        let module = self.random.usize(..self.modules.len());
        let path = self.modules[module].path.clone();
        match path.rsplit_once('/') {
            Some((folder, _)) if self.chance(70) => format!("{}{folder}", self.pick(&["", "./"])),
            _ => path,
        }
    }

    fn addopts(&mut self) -> Vec<String> {
        let choices = [
            (40, "--doctest-modules".to_owned()),
            (20, "--doctest-glob=*.rst".to_owned()),
            (35, self.pick(&["--import-mode=importlib", "--import-mode importlib"]).to_owned()),
            (20, format!("--ignore {}", self.place())),
            (10, "--ignore-glob=*/old".to_owned()),
            (10, format!("--deselect {}", self.place())),
            (10, "-o python_functions=it_".to_owned()),
            (20, self.pick(&["-ra", "-xv", "--strict-markers", "--tb short", "-p no:warnings"]).to_owned()),
            (20, self.place()),
            (10, self.place()),
        ];
        let chosen: Vec<_> = choices.into_iter().filter(|(percent, _)| self.chance(*percent)).collect();
        chosen.iter().flat_map(|(_, words)| words.split(' ')).map(str::to_owned).collect()
    }

    fn settings_file(&mut self, file: &str) -> String {
        let words = |text: &str| text.split(' ').map(str::to_owned).collect::<Vec<_>>();
        let testpaths = format!("{} {}", self.place(), self.pick(&["checks", "tests", "tests/*", "missing"]));
        let choices = [
            (30, "testpaths", words(&testpaths)),
            (30, "python_files", words(self.pick(&["*.py", "check_*.py test_*.py", "tests/*.py", "[bt]*.py"]))),
            (25, "python_classes", words(self.pick(&["*Suite Test", "Shared"]))),
            (25, "python_functions", words(self.pick(&["it_ test_", "test_[ab] *ake"]))),
            (20, "norecursedirs", words(self.pick(&["old", "tests/unit src"]))),
            (70, "addopts", self.addopts()),
        ];
        let section = match file {
            "setup.cfg" => "tool:pytest",
            "pyproject.toml" => self.pick(&["tool.pytest", "tool.pytest.ini_options"]),
            _ => "pytest",
        };
        let mut text = format!("\n#- {file}\n[{}]\n", if self.chance(90) { section } else { "other" });
        if self.chance(25) {
            text += "collect_imported_tests = false\n";
        }
        for (percent, key, values) in choices {
            if !self.chance(percent) {
                continue;
            }
            text += &if file.ends_with(".toml") {
                format!("{key} = {values:?}\n")
            } else {
                let separator = self.pick(&[" ", "\n    ", "\n# note\n\t", "\n\n  ; note\n  "]);
                format!("{key}{}{separator}{}\n", self.pick(&[" =", ":"]), values.join(separator))
            };
        }
        text
    }
}
