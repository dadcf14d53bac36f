//! The definition that examples are wanted for, and whether a piece of code uses it.

use rtp_core::{Change, Definition, DefinitionKind};

pub(crate) fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Where `word` stands alone in `text`.
pub(crate) fn occurrences<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let stands_alone =
        move |at: &usize| !text[..*at].ends_with(is_word) && !text[at + word.len()..].starts_with(is_word);
    text.match_indices(word).map(|(at, _)| at).filter(stands_alone)
}

pub(super) struct Subject<'a> {
    pub definition: &'a Definition,
    /// What users write: for a constructor, the name of its class.
    pub name: String,
    /// The class, if it is used through an object.
    class: Option<String>,
    /// The folders and the module that it is in.
    modules: Vec<&'a str>,
}

impl<'a> Subject<'a> {
    pub fn new(definition: &'a Definition) -> Self {
        let class = definition.parent().filter(|parent| parent.kind() == DefinitionKind::Class);
        let (name, class) = match class.map(|class| class.name().to_owned()) {
            Some(class) if ["__init__", "__new__"].contains(&definition.name()) => (class, None),
            class => (definition.name().to_owned(), class),
        };
        let modules = super::python::module_of(definition.file().path()).split('/');
        Self { definition, name, class, modules: modules.filter(|part| !["src", "lib"].contains(part)).collect() }
    }

    /// The offset of the first use in `code`. Types are unknown, so any object's attribute of this name counts.
    pub fn first_use(&self, code: &str) -> Option<usize> {
        occurrences(code, &self.name).find(|&at| {
            let before = code[..at].rsplit('\n').next().unwrap_or("");
            let statement = before.trim_start_matches(['>', '.', ' ', '\t']);
            let is_statement = |keyword| statement.starts_with(keyword);
            let in_string = ['"', '\''].iter().any(|quote| before.matches(*quote).count() % 2 == 1);
            if ["import ", "from ", "#"].into_iter().any(is_statement)
                || in_string
                || before.ends_with("def ")
                || before.ends_with("class ")
            {
                return false;
            }
            match before.strip_suffix('.').map(|owner| owner.rsplit(|letter| !is_word(letter)).next().unwrap_or("")) {
                Some(owner) => {
                    self.class.is_some() || self.modules.contains(&owner) || code.contains(&format!(" as {owner}"))
                }
                None => self.class.is_none() && !code[at + self.name.len()..].starts_with('='),
            }
        })
    }

    /// Whether `text` names its package, as code from another project must.
    pub fn is_imported_by(&self, text: &str) -> bool {
        self.modules.iter().any(|module| occurrences(text, module).next().is_some())
    }

    /// How well a block that uses it shows it: higher for a call, for naming its class, and for being short.
    pub fn relevance(&self, code: &str, document: &str) -> i64 {
        let names_class = |text| self.class.as_ref().is_some_and(|class| occurrences(text, class).next().is_some());
        let is_called = occurrences(code, &self.name).any(|at| code[at + self.name.len()..].starts_with('('));
        let signs =
            [(names_class(code), 40), (is_called, 30), (names_class(document), 20), (self.is_imported_by(code), 5)];
        signs.iter().map(|&(holds, worth)| i64::from(holds) * worth).sum::<i64>()
            - code.lines().count().clamp(4, 30) as i64
    }

    /// A change that touches each of its lines, for asking a scorer which tests are about it.
    pub fn as_change(&self) -> Change {
        let (file, lines) = (self.definition.file(), self.definition.lines());
        let altered = |(number, line): (u32, &str)| {
            let is_altered = lines.contains(&number) && !line.ends_with('\\');
            format!("{line}{}\n", if is_altered { " " } else { "" })
        };
        let before: String = (1..).zip(file.text().lines()).map(altered).collect();
        Change::from_texts([(file.path(), Some(before.as_str()), Some(file.text()))])
    }
}
