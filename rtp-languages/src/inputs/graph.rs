//! What tests depend on, as a graph that can be searched before it becomes a ledger.

use std::hash::Hash;

use indexmap::IndexSet;
use rtp_trace::passes::{Ledger, Verdict};

#[derive(PartialEq, Eq, Hash)]
enum Entry<T> {
    Thing(T),
    /// It has its own number, so that no two are equal.
    Group(usize),
}

/// Each thing and each group is a node with a number.
pub(crate) struct Graph<T> {
    entries: IndexSet<Entry<T>>,
    links: Vec<Vec<usize>>,
    /// How many nodes have been [followed](Self::follow).
    followed: usize,
    results: Vec<(String, Verdict, usize)>,
}

impl<T: Clone + Eq + Hash> Graph<T> {
    pub fn new() -> Self {
        Self { entries: IndexSet::new(), links: Vec::new(), followed: 0, results: Vec::new() }
    }

    fn enter(&mut self, entry: Entry<T>) -> usize {
        let (node, _) = self.entries.insert_full(entry);
        self.links.resize_with(self.entries.len(), Vec::new);
        node
    }

    pub fn node(&mut self, thing: T) -> usize {
        self.enter(Entry::Thing(thing))
    }

    /// A new node that stands for these things and nodes.
    pub fn group(&mut self, things: impl IntoIterator<Item = T>, nodes: impl IntoIterator<Item = usize>) -> usize {
        let links = things.into_iter().map(|thing| self.node(thing)).chain(nodes).collect();
        let group = self.enter(Entry::Group(self.entries.len()));
        self.links[group] = links;
        group
    }

    pub fn link(&mut self, from: usize, to: usize) {
        self.links[from].push(to);
    }

    pub fn add_result(&mut self, id: String, verdict: Verdict, node: usize) {
        self.results.push((id, verdict, node));
    }

    /// Links each new thing to those that are `behind` it, and so on.
    pub fn follow(&mut self, mut behind: impl FnMut(&T) -> Vec<T>) {
        while self.followed < self.entries.len() {
            for other in self.thing(self.followed).map(&mut behind).unwrap_or_default() {
                let other = self.node(other);
                self.link(self.followed, other);
            }
            self.followed += 1;
        }
    }

    pub fn thing(&self, node: usize) -> Option<&T> {
        match &self.entries[node] {
            Entry::Thing(thing) => Some(thing),
            Entry::Group(_) => None,
        }
    }

    pub fn things(&self) -> impl Iterator<Item = (usize, &T)> {
        (0..self.entries.len()).filter_map(|node| Some((node, self.thing(node)?)))
    }

    /// All that a node leads to.
    pub fn behind(&self, node: usize) -> impl Iterator<Item = &T> {
        reached(&self.links, node).into_iter().enumerate().filter(|(_, it)| *it).filter_map(|(it, _)| self.thing(it))
    }

    /// For each of these nodes, whether each node of the graph leads to it.
    pub fn leading_to(&self, nodes: Vec<usize>) -> impl Iterator<Item = Vec<bool>> + use<T> {
        let mut back = vec![Vec::new(); self.links.len()];
        for (from, links) in self.links.iter().enumerate().filter(|_| !nodes.is_empty()) {
            links.iter().for_each(|&to| back[to].push(from));
        }
        nodes.into_iter().map(move |node| reached(&back, node))
    }

    /// `input_of` gives the key and the value of a thing that is an input.
    pub fn into_ledger(self, scope: String, mut input_of: impl FnMut(&T) -> Option<(String, u64)>) -> Ledger {
        let mut ledger = Ledger::new(scope);
        let nodes =
            Vec::from_iter((0..self.entries.len()).map(|node| match self.thing(node).and_then(&mut input_of) {
                Some((key, value)) => ledger.add_input(key, value),
                None => ledger.add_group(),
            }));
        for (from, links) in self.links.iter().enumerate() {
            links.iter().for_each(|&to| ledger.link(nodes[from], nodes[to]));
        }
        self.results.into_iter().for_each(|(id, verdict, node)| ledger.add_test(id, verdict, vec![nodes[node]]));
        ledger
    }
}

fn reached(links: &[Vec<usize>], start: usize) -> Vec<bool> {
    let (mut is_reached, mut waiting) = (vec![false; links.len()], vec![start]);
    while let Some(node) = waiting.pop() {
        if !std::mem::replace(&mut is_reached[node], true) {
            waiting.extend(&links[node]);
        }
    }
    is_reached
}
