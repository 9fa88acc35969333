//! A kernel of one column as a sum of products of the few kinds that have a finite state.

use super::season::Shares;

/// Multiplying out sums can give exponentially many terms. No filter would pay beyond this many.
const MOST_TERMS: usize = 256;

/// A kernel that the state-space solver knows. The fields are its hyperparameters, in their order.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Primitive {
    Constant {
        variance: f64,
    },
    Linear {
        variance: f64,
    },
    Cosine {
        period: f64,
    },
    Periodic {
        length_scale: f64,
        period: f64,
    },
    /// Its first hyperparameter sets the shares.
    Harmonics {
        count: usize,
        shares: Shares,
        period: f64,
    },
    /// Its ν is `derivatives` + ½.
    Matern {
        derivatives: usize,
        length_scale: f64,
    },
    Oscillator {
        period: f64,
        quality: f64,
    },
}

/// One factor of a term.
#[derive(Debug, Clone, Copy)]
pub struct Part {
    pub primitive: Primitive,
    /// Where its first hyperparameter lies among those of the whole kernel. `None` if its numbers
    /// are no hyperparameters.
    pub first: Option<usize>,
    /// The one column that it sees. `None` if it sees them all, or is a constant.
    pub column: Option<usize>,
}

/// The signal of a kernel. Its noise is not part of this.
#[derive(Debug, Clone, Default)]
pub struct MarkovForm {
    pub terms: Vec<Vec<Part>>,
}

impl MarkovForm {
    pub(super) fn of(primitive: Primitive) -> Self {
        match primitive {
            Primitive::Constant { variance: 0.0 } | Primitive::Linear { variance: 0.0 } => {
                Self::default()
            }
            _ => Self { terms: vec![vec![Part { primitive, first: Some(0), column: None }]] },
        }
    }

    /// The column that holds its time, if it sees only one of this many.
    pub fn column(&self, columns: usize) -> Option<usize> {
        let varying = self.terms.iter().flatten();
        let varying = varying.filter(|part| !matches!(part.primitive, Primitive::Constant { .. }));
        let mut seen = varying.map(|part| part.column.or((columns == 1).then_some(0)));
        seen.next()?.filter(|&first| seen.all(|other| other == Some(first)))
    }

    /// The form of the constant 1.
    pub(super) fn one() -> Self {
        Self { terms: vec![Vec::new()] }
    }

    /// The same after this many other hyperparameters.
    pub(super) fn shifted(mut self, hyperparameters: usize) -> Self {
        let places = self.terms.iter_mut().flatten().flat_map(|part| &mut part.first);
        places.for_each(|first| *first += hyperparameters);
        self
    }

    pub(super) fn plus(mut self, other: Self) -> Option<Self> {
        self.terms.extend(other.terms);
        (self.terms.len() <= MOST_TERMS).then_some(self)
    }

    pub(super) fn times(self, other: Self) -> Option<Self> {
        self.terms.iter().try_fold(Self::default(), |sum, left| {
            let terms = other.terms.iter().map(|right| [&left[..], right].concat());
            sum.plus(Self { terms: terms.collect() })
        })
    }
}
