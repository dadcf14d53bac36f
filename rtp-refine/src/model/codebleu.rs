//! CodeBLEU: how much one piece of code is like another in its tokens, keywords, syntax and data flow.

use std::collections::{BTreeMap, HashSet};

use tree_sitter::Tree;

use super::dataflow;
use crate::language::Language;
use crate::source::{Edit, splice};
use crate::tree::{self, descendants, parts};

/// What a token weighs that is no keyword.
const ORDINARY: f64 = 0.2;
/// Stands in for no match at all among the n-grams of one length.
const EPSILON: f64 = 0.1;

#[derive(Debug, Default)]
pub(super) struct CodeBleu {
    ngrams: f64,
    keywords: f64,
    syntax: f64,
    dataflow: f64,
}

impl CodeBleu {
    /// Follows PyPI's `codebleu` 0.7 even where that departs from the paper, since the threshold was chosen with it.
    pub fn of(language: &dyn Language, reference: &str, candidate: &str) -> Self {
        let [wanted, got] = [reference, candidate].map(|code| code.split_whitespace().collect::<Vec<_>>());
        // Its weighted match takes every reference to be two tokens long, and measures recall.
        let brevity = |length: usize| (1.0 - length as f64 / got.len() as f64).exp().min(1.0);
        let weight =
            |gram: &[&str]| if gram.len() > 1 || language.keywords().contains(&gram[0]) { 1.0 } else { ORDINARY };
        let mut scores = Self {
            ngrams: overlap(&got, &wanted, |_| 1.0) * brevity(wanted.len().max(1)),
            keywords: overlap(&wanted, &got, weight) * brevity(2),
            ..Self::default()
        };
        if let [Some(reference), Some(candidate)] =
            [reference, candidate].map(|code| without_comments(language, code.trim()))
        {
            let known: HashSet<String> = subtrees(&candidate.1).collect();
            let matches: Vec<bool> = subtrees(&reference.1).map(|subtree| known.contains(&subtree)).collect();
            scores.syntax = matches.iter().filter(|is_match| **is_match).count() as f64 / matches.len() as f64;

            let [wanted, mut got] = [reference, candidate].map(|(code, tree)| dataflow::edges(tree.root_node(), &code));
            let found = wanted
                .iter()
                .filter(|edge| got.iter().position(|other| other == *edge).map(|at| got.remove(at)).is_some());
            scores.dataflow = found.count() as f64 / wanted.len().max(1) as f64;
        }
        scores
    }

    /// The mean of the four. As in `codebleu`, a data flow of 0 counts as 1.
    pub fn score(&self) -> f64 {
        (self.ngrams + self.keywords + self.syntax + if self.dataflow == 0.0 { 1.0 } else { self.dataflow }) / 4.0
    }
}

/// The geometric mean, over n from 1 to 4, of the share of the n-grams of `of` that `among` has too.
fn overlap(of: &[&str], among: &[&str], weight: impl Fn(&[&str]) -> f64) -> f64 {
    fn counts<'a>(tokens: &'a [&'a str], length: usize) -> BTreeMap<&'a [&'a str], usize> {
        tokens.windows(length).fold(BTreeMap::new(), |mut counts, gram| {
            *counts.entry(gram).or_default() += 1;
            counts
        })
    }
    let mut logarithm = 0.0;
    for length in 1..=4 {
        let (ours, theirs) = (counts(of, length), counts(among, length));
        let shared: f64 =
            ours.iter().map(|(gram, count)| weight(gram) * *count.min(theirs.get(gram).unwrap_or(&0)) as f64).sum();
        let total: f64 = ours.iter().map(|(gram, count)| weight(gram) * *count as f64).sum();
        if shared == 0.0 && length == 1 {
            return 0.0;
        }
        logarithm += (if shared == 0.0 { EPSILON } else { shared } / total.max(1.0)).ln() / 4.0;
    }
    logarithm.exp()
}

fn without_comments(language: &dyn Language, code: &str) -> Option<(String, Tree)> {
    let tree = tree::parse(&language.grammar(), code)?;
    let is_remark = |node: &tree_sitter::Node<'_>| {
        node.kind().ends_with("comment")
            || node.kind() == "expression_statement" && matches!(parts(*node)[..], [only] if only.kind() == "string")
    };
    let cuts: Vec<Edit> =
        descendants(tree.root_node()).filter(is_remark).map(|node| (node.byte_range(), " ".to_owned())).collect();
    let code = splice(code, &(0..code.len()), &cuts);
    let tree = tree::parse(&language.grammar(), &code)?;
    Some((code, tree))
}

/// The shape of the root, and of every node that has children.
fn subtrees(tree: &Tree) -> impl Iterator<Item = String> {
    descendants(tree.root_node())
        .enumerate()
        .filter(|(at, node)| *at == 0 || node.child_count() > 0)
        .map(|(_, node)| node.to_sexp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(serde::Deserialize)]
    struct Pair {
        file: String,
        reference: String,
        candidate: String,
        scores: [f64; 5],
    }

    /// benches/compare/codebleu_scores.py writes the scores.
    #[test]
    fn agrees_with_the_package_on_pypi() {
        let pairs: Vec<Pair> = serde_json::from_str(include_str!("../../tests/codebleu.json")).unwrap();
        assert!(pairs.len() >= 16);
        for Pair { file, reference, candidate, scores } in pairs {
            let ours = CodeBleu::of(crate::languages::language_of(&file).unwrap(), &reference, &candidate);
            let ours = [ours.score(), ours.ngrams, ours.keywords, ours.syntax, ours.dataflow];
            assert!(
                ours.iter().zip(scores).all(|(ours, theirs)| (ours - theirs).abs() < 1e-9),
                "{candidate}\n{ours:?}\n{scores:?}"
            );
        }
    }
}
