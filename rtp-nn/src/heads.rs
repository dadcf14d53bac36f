//! What attention on the CPU, on a GPU and over a past all need to know of a layer.

/// The shape of a layer's attention.
#[derive(Clone, Copy, Debug)]
pub struct Heads {
    /// How many heads the queries have.
    pub query: usize,
    /// How many the keys and values have. It divides `query`.
    pub key_value: usize,
    /// The width of one head.
    pub width: usize,
}
