//! The results of one run and the inputs that each rests on, and the bytes in which they are kept.
//!
//! Tests share most of their inputs, so these form a graph: a test links to the functions that it ran, and each of
//! those to what it names.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// It ends with the format's number. A file with another beginning is passed over.
const MAGIC: &[u8] = b"rtp passes 1\n";
/// The magic, and the length of the header.
pub(super) const PREFIX_BYTES: usize = MAGIC.len() + 4;

/// How a test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It passed.
    Passed,
    /// It was skipped, or failed as expected.
    Skipped,
    /// It failed. For as long as its inputs stay the same, no pass of it counts.
    Failed,
}

/// The cases that one function makes. Their ids may mean other parameters in the next run, as when those come from a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Family {
    /// A hash that names the function.
    pub name: u64,
    /// A hash of which id had which parameters.
    pub lineup: u64,
    /// The number of its cases.
    pub size: usize,
}

/// An input or a group of inputs in a [`Ledger`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(u32);

/// The results of one run, with their inputs.
#[derive(Debug, Default)]
pub struct Ledger {
    scope: String,
    links: Vec<Vec<Node>>,
    inputs: Vec<(u32, String, u64)>,
    tests: Vec<(String, Verdict, Vec<u8>)>,
    families: Vec<(usize, Family)>,
    collection_inputs: Option<Vec<u8>>,
    collection: Option<String>,
    collected_ids: Vec<String>,
}

impl Ledger {
    /// The value of an input that nothing can vouch for, such as the network. A test that has one always runs.
    pub const NEVER: u64 = u64::MAX;
    /// The value of an input that changed while the tests ran, so that nobody knows which version they had.
    pub const UNKNOWN: u64 = u64::MAX - 1;

    /// `scope` is whatever the runner needs, beside a key, to find an input again.
    pub fn new(scope: String) -> Self {
        Self { scope, ..Self::default() }
    }

    /// A node that stands for all that it is [linked](Self::link) to.
    pub fn add_group(&mut self) -> Node {
        self.links.push(Vec::new());
        Node(self.links.len() as u32 - 1)
    }

    /// A node for an input with this hash. It may be linked to further ones.
    pub fn add_input(&mut self, key: String, value: u64) -> Node {
        let node = self.add_group();
        self.inputs.push((node.0, key, value));
        node
    }

    /// Says that whatever depends on `from` also depends on `to`.
    pub fn link(&mut self, from: Node, to: Node) {
        if let Some(links) = self.links.get_mut(from.0 as usize) {
            links.push(to);
        }
    }

    /// Adds a test's result.
    pub fn add_test(&mut self, id: String, verdict: Verdict, inputs: Vec<Node>) {
        self.tests.push((id, verdict, pack(inputs)));
    }

    /// Says that the test which was added last is one of a family.
    pub fn set_family(&mut self, family: Family) {
        self.families.extend(self.tests.len().checked_sub(1).map(|test| (test, family)));
    }

    /// Says what it depends on which tests the runner finds, and that it can load them.
    pub fn set_collection_inputs(&mut self, inputs: Vec<Node>) {
        self.collection_inputs = Some(pack(inputs));
    }

    /// Says which tests the runner found in its whole suite. `details` is text that comes back as it is.
    pub fn set_collection(&mut self, ids: Vec<String>, details: String) {
        (self.collected_ids, self.collection) = (ids, Some(details));
    }

    pub(super) fn has_results(&self) -> bool {
        !self.tests.is_empty() || (self.collection.is_some() && self.collection_inputs.is_some())
    }

    pub(super) fn into_bytes(self) -> postcard::Result<Vec<u8>> {
        let collection = self.collection_inputs.as_deref().zip(self.collection.as_deref());
        let header = Header {
            tests: self.tests.iter().map(|(id, verdict, _)| (id.as_str(), *verdict)).collect(),
            has_collection: collection.is_some(),
        };
        let links = Vec::from_iter(self.links.into_iter().map(pack));
        let body = Body {
            scope: &self.scope,
            inputs: self.inputs.iter().map(|(node, key, value)| (*node, key.as_str(), *value)).collect(),
            links: links.iter().map(Vec::as_slice).collect(),
            tests: self.tests.iter().map(|(_, _, inputs)| inputs.as_slice()).collect(),
            collection,
            collected_ids: self.collected_ids.iter().map(String::as_str).collect(),
            families: self.families,
        };
        let (header, body) = (sealed(&header)?, sealed(&body)?);
        Ok([MAGIC, &(header.len() as u32).to_le_bytes(), &header, &body].concat())
    }
}

/// What tells whether the rest of a file is worth reading.
#[derive(Serialize, Deserialize)]
pub(super) struct Header<'a> {
    #[serde(borrow)]
    pub tests: Vec<(&'a str, Verdict)>,
    pub has_collection: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Body<'a> {
    pub scope: &'a str,
    /// A node's number, its key and its value.
    pub inputs: Vec<(u32, &'a str, u64)>,
    /// For each node, and then for each of the header's tests, the [packed](pack) nodes that it depends on.
    pub links: Vec<&'a [u8]>,
    pub tests: Vec<&'a [u8]>,
    /// The nodes that the collection depends on, and its details.
    pub collection: Option<(&'a [u8], &'a str)>,
    pub collected_ids: Vec<&'a str>,
    /// Each with the number of a test, in their order.
    pub families: Vec<(usize, Family)>,
}

/// The length of the header that follows these first bytes of a file, if it has our format.
pub(super) fn header_length(prefix: &[u8; PREFIX_BYTES]) -> Option<u64> {
    Some(u32::from_le_bytes(prefix.strip_prefix(MAGIC)?.try_into().ok()?).into())
}

/// A damaged file must not read as another valid one, so each part ends with its hash.
fn sealed(part: &impl Serialize) -> postcard::Result<Vec<u8>> {
    let mut bytes = postcard::to_stdvec(part)?;
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    Ok(bytes)
}

pub(super) fn unseal<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    let (part, hash) = bytes.split_last_chunk()?;
    (xxh3_64(part).to_le_bytes() == *hash).then(|| postcard::from_bytes(part).ok())?
}

/// The gaps between the sorted numbers, which mostly fit one byte each.
fn pack(mut nodes: Vec<Node>) -> Vec<u8> {
    nodes.sort_unstable();
    nodes.dedup();
    let (mut bytes, mut previous) = (Vec::with_capacity(nodes.len() + 4), 0);
    for Node(number) in nodes {
        let mut gap = number - std::mem::replace(&mut previous, number);
        while gap >= 0x80 {
            bytes.push(gap as u8 | 0x80);
            gap >>= 7;
        }
        bytes.push(gap as u8);
    }
    bytes
}

pub(super) fn unpack(mut bytes: &[u8]) -> impl Iterator<Item = usize> {
    let mut number = 0_usize;
    std::iter::from_fn(move || {
        let (gap, rest) = postcard::take_from_bytes::<u32>(bytes).ok()?;
        bytes = rest;
        number = number.saturating_add(gap as usize);
        Some(number)
    })
}
