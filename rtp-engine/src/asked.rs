//! The tests, classes, files and folders that a run is confined to.

use std::collections::HashMap;

use rtp_core::TestId;

/// Ids in the order in which they were asked for. There may be as many as the suite has tests, so they are indexed.
#[derive(Clone, Debug)]
pub(crate) struct Asked {
    pub ids: Vec<String>,
    places: HashMap<String, usize>,
    /// For each function, class, file and folder, the first place of an id inside it.
    places_inside: HashMap<String, usize>,
}

impl Asked {
    pub fn new(ids: Vec<String>) -> Self {
        let (mut places, mut places_inside) = (HashMap::new(), HashMap::new());
        for (place, id) in ids.iter().enumerate() {
            places.entry(id.clone()).or_insert(place);
            for outer in enclosing(id) {
                places_inside.entry(outer.to_owned()).or_insert(place);
            }
        }
        Self { ids, places, places_inside }
    }

    /// The place of the first that is the test `id`, holds it, or is one of its cases.
    pub fn place(&self, id: &str) -> Option<usize> {
        enclosing(id).filter_map(|outer| self.places.get(outer)).chain(self.places_inside.get(id)).min().copied()
    }
}

/// `id` and all the ids that contain it.
fn enclosing(id: &str) -> impl Iterator<Item = &str> {
    let starts = id.match_indices(['/', ':', '[']).map(|(at, _)| &id[..at]);
    starts.chain(["", id]).filter(|outer| TestId::new(outer).contains(TestId::new(id)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_answers_as_a_search_of_the_list_does() {
        let ids = ["", "a", "a/b.py", "a/b.py::T", "a/b.py::T::t", "a/b.py::T::t[x::1]", "a/b.py::t", "[v]/c.py::t[1]"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let mut list = random.choose_multiple(ids.map(str::to_owned), 3);
            random.shuffle(&mut list);
            let asked = Asked::new(list.clone());
            for id in ids.map(TestId::new) {
                let is_related = |other: &String| TestId::new(other).contains(id) || id.contains(TestId::new(other));
                assert_eq!(asked.place(id.as_str()), list.iter().position(is_related), "{id} in {list:?}");
            }
        }
    }
}
