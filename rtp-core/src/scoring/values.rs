//! One number for each candidate, stored sparsely while few differ from the rest.

/// Most signals score a handful of a large suite's tests, and should cost no more than those.
#[derive(Clone, Debug)]
pub(super) enum Values {
    Dense(Vec<f64>),
    /// `set` is sorted by index, and always shorter than `len`.
    Sparse {
        len: usize,
        rest: f64,
        set: Vec<(usize, f64)>,
    },
}

impl Values {
    pub fn filled(len: usize, rest: f64) -> Self {
        if len == 0 { Self::Dense(Vec::new()) } else { Self::Sparse { len, rest, set: Vec::new() } }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Dense(values) => values.len(),
            Self::Sparse { len, .. } => *len,
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<f64> {
        match self {
            Self::Dense(values) => values.get(index).copied(),
            Self::Sparse { len, rest, set } => {
                (index < *len).then(|| set.binary_search_by_key(&index, |(at, _)| *at).map_or(*rest, |at| set[at].1))
            }
        }
    }

    #[inline]
    pub fn set(&mut self, index: usize, value: f64) {
        match self {
            _ if index >= self.len() => {}
            Self::Dense(values) => values[index] = value,
            Self::Sparse { len, set, .. } if set.len() < *len / 4 && set.last().is_none_or(|(at, _)| *at < index) => {
                set.push((index, value))
            }
            Self::Sparse { .. } => self.dense()[index] = value,
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = f64> + '_ {
        let (dense, rest, set) = match self {
            Self::Dense(values) => (&values[..], f64::NAN, &[][..]),
            Self::Sparse { rest, set, .. } => (&[][..], *rest, &set[..]),
        };
        let mut set = set.iter().peekable();
        (0..self.len()).map(move |index| match dense.get(index) {
            Some(&value) => value,
            None => set.next_if(|(at, _)| *at == index).map_or(rest, |(_, value)| *value),
        })
    }

    pub fn dense(&mut self) -> &mut [f64] {
        if let Self::Sparse { len, rest, set } = self {
            let mut values = vec![*rest; *len];
            set.iter().for_each(|&(index, value)| values[index] = value);
            *self = Self::Dense(values);
        }
        match self {
            Self::Dense(values) => values,
            Self::Sparse { .. } => &mut [],
        }
    }

    /// Calls `visit` at least once for every distinct value, with an index that has it.
    pub fn for_each_distinct(&self, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Dense(values) => values.iter().enumerate().for_each(|(index, &value)| visit(index, value)),
            Self::Sparse { rest, set, .. } => {
                let first_unset = set.iter().enumerate().take_while(|(place, (index, _))| place == index).count();
                visit(first_unset, *rest);
                set.iter().for_each(|&(index, value)| visit(index, value));
            }
        }
    }

    /// Adds `share` of each value to its total.
    pub fn add_to(&self, totals: &mut [f64], share: impl Fn(f64) -> f64) {
        match self {
            Self::Dense(values) => totals.iter_mut().zip(values).for_each(|(total, &value)| *total += share(value)),
            Self::Sparse { rest, set, .. } => {
                let (common, mut done) = (share(*rest), 0);
                for (index, value) in set.iter().copied().chain([(totals.len(), *rest)]) {
                    if common != 0.0 {
                        totals[done..index].iter_mut().for_each(|total| *total += common);
                    }
                    if let Some(total) = totals.get_mut(index) {
                        *total += share(value);
                    }
                    done = index + 1;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn values_behave_like_a_vector(
            len in 0..24usize,
            rest in 0..2u8,
            writes in prop::collection::vec((0..26usize, 0..9u8), 0..5),
        ) {
            let (mut values, mut expected) = (Values::filled(len, rest.into()), vec![f64::from(rest); len]);
            for (index, value) in writes {
                values.set(index, value.into());
                if let Some(slot) = expected.get_mut(index) {
                    *slot = value.into();
                }
            }
            prop_assert_eq!(&values.iter().collect::<Vec<_>>(), &expected);
            prop_assert!((0..=len).all(|index| values.get(index) == expected.get(index).copied()));
            let mut seen = Vec::new();
            values.for_each_distinct(|index, value| seen.push((index, value)));
            prop_assert!(seen.iter().all(|&(index, value)| expected[index] == value));
            prop_assert!(expected.iter().all(|value| seen.iter().any(|(_, other)| other == value)));
            let mut totals = vec![0.0; len];
            values.add_to(&mut totals, |value| value);
            prop_assert_eq!(totals, expected);
        }
    }
}
