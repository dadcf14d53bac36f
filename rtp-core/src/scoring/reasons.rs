//! The reasons for one candidate's score, each given once.

/// A reason that lists words names at most this many, the weightiest first.
const MAX_WORDS: usize = 3;

/// A reason such as "mentions gross, rate (tax.py:12)", taken apart.
#[derive(Clone, Debug)]
pub(super) struct WordList {
    pub phrase: String,
    pub words: Vec<String>,
    pub place: Option<String>,
}

impl WordList {
    /// Adds the words of `other` that say something new. A part of an identifier that is listed does not.
    fn merge(&mut self, other: &Self) {
        for word in &other.words {
            let lowered = word.to_lowercase();
            if self.words.iter().any(|listed| listed.to_lowercase().contains(&lowered)) {
                continue;
            }
            self.words.push(word.clone());
        }
        self.words.truncate(MAX_WORDS);
        if self.place.is_none() {
            self.place.clone_from(&other.place);
        }
    }

    fn text(&self) -> String {
        let place = self.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
        format!("{} {}{place}", self.phrase, self.words.join(", "))
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Reasons {
    pub texts: Vec<String>,
    /// The reasons that list words, each with its position among the texts.
    lists: Vec<(usize, WordList)>,
}

impl Reasons {
    pub fn add(&mut self, text: String) {
        if !self.texts.contains(&text) {
            self.texts.push(text);
        }
    }

    /// Adds `list`, or its words to an earlier list with the same phrase.
    pub fn add_list(&mut self, list: &WordList) {
        match self.lists.iter_mut().find(|(_, earlier)| earlier.phrase == list.phrase) {
            Some((position, earlier)) => {
                earlier.merge(list);
                self.texts[*position] = earlier.text();
            }
            None => {
                let mut list = list.clone();
                list.words.truncate(MAX_WORDS);
                self.texts.push(list.text());
                self.lists.push((self.texts.len() - 1, list));
            }
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        for (position, text) in other.texts.iter().enumerate() {
            match other.lists.iter().find(|(at, _)| *at == position) {
                Some((_, list)) => self.add_list(list),
                None => self.add(text.clone()),
            }
        }
    }
}
