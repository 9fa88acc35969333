//! A kernel of one column as a sum of products of the few kinds that have a finite state.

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
    /// Where its first hyperparameter lies among those of the whole kernel.
    pub first: usize,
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
            _ => Self { terms: vec![vec![Part { primitive, first: 0 }]] },
        }
    }

    /// The form of the constant 1.
    pub(super) fn one() -> Self {
        Self { terms: vec![Vec::new()] }
    }

    /// The same after this many other hyperparameters.
    pub(super) fn shifted(mut self, hyperparameters: usize) -> Self {
        self.terms.iter_mut().flatten().for_each(|part| part.first += hyperparameters);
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
