//! A stationary Markov process whose first state is the function, with variance 1.
//!
//! Over a gap its state is multiplied by a transition A and gains noise of covariance Q = Π − AΠAᵀ,
//! where Π is the stationary covariance (Hartikainen and Särkkä 2010). That difference cancels over
//! short gaps, so each process has its own formula for Q.

use super::lanes::{
    BLOCK, Lanes, add_outer_product, add_product_rule, factor_weights, lanes, table,
};
use super::matern::Matern;
use super::oscillator;
use crate::kernel::damping::Damping;

/// `first` is the place of the process's first hyperparameter in the kernel.
#[derive(Debug, Clone)]
pub enum Process {
    /// One state that never changes.
    Constant,
    Matern {
        matern: Matern,
        first: Option<usize>,
    },
    Oscillator {
        damping: Damping,
        first: Option<usize>,
    },
    /// The Kronecker product.
    Product(Box<[Process; 2]>),
}

/// A place in a matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cell {
    pub row: usize,
    pub column: usize,
}

impl Process {
    pub fn times(self, other: Self) -> Self {
        match self {
            Self::Constant => other,
            _ => Self::Product(Box::new([self, other])),
        }
    }

    pub fn states(&self) -> usize {
        match self {
            Self::Constant => 1,
            Self::Matern { matern, .. } => matern.states,
            Self::Oscillator { .. } => 2,
            Self::Product(pair) => pair[0].states() * pair[1].states(),
        }
    }

    /// The rate at which it forgets its state.
    pub fn decay_rate(&self) -> f64 {
        match self {
            Self::Constant => 0.0,
            Self::Matern { matern, .. } => matern.rate,
            Self::Oscillator { damping, .. } => damping.decay_rate(),
            Self::Product(pair) => pair[0].decay_rate() + pair[1].decay_rate(),
        }
    }

    /// The cells of A that may differ from 0, in the order of its table.
    pub fn transition_cells(&self) -> Vec<Cell> {
        self.cells(&|process, cell| {
            cell.row <= cell.column || matches!(process, Self::Oscillator { .. })
        })
    }

    /// The cells of Q, in the order of its table.
    pub fn noise_cells(&self) -> Vec<Cell> {
        self.cells(&|_, _| true)
    }

    fn cells(&self, is_kept: &dyn Fn(&Self, &Cell) -> bool) -> Vec<Cell> {
        let Self::Product(pair) = self else {
            let size = self.states();
            let all = (0..size * size).map(|i| Cell { row: i / size, column: i % size });
            return all.filter(|cell| is_kept(self, cell)).collect();
        };
        let (right, size) = (pair[1].cells(is_kept), pair[1].states());
        let within = |outer: Cell| {
            right.iter().map(move |inner| Cell {
                row: outer.row * size + inner.row,
                column: outer.column * size + inner.column,
            })
        };
        pair[0].cells(is_kept).into_iter().flat_map(within).collect()
    }

    /// An entry of Π.
    pub fn covariance(&self, Cell { row, column }: Cell) -> f64 {
        match self {
            Self::Constant | Self::Oscillator { .. } => f64::from(row == column),
            Self::Matern { matern, .. } => matern.covariance(row, column),
            Self::Product(pair) => {
                let size = pair[1].states();
                pair[0].covariance(Cell { row: row / size, column: column / size })
                    * pair[1].covariance(Cell { row: row % size, column: column % size })
            }
        }
    }

    /// Writes A.
    pub fn fill_transitions(&self, gaps: &Lanes, out: &mut [Lanes]) {
        match self {
            Self::Constant => out[0] = [1.0; BLOCK],
            Self::Matern { matern, .. } => matern.fill_transitions(gaps, out),
            Self::Oscillator { damping, .. } => oscillator::fill_transitions(*damping, gaps, out),
            Self::Product(pair) => {
                out.fill([0.0; BLOCK]);
                add_outer_product(out, &pair[0].transitions(gaps), &pair[1].transitions(gaps));
            }
        }
    }

    /// Writes F, the derivative of A by the gap at a gap of 0, in every lane.
    pub fn fill_drift(&self, out: &mut [Lanes]) {
        out.fill([0.0; BLOCK]);
        let entry = |Cell { row, column }| match self {
            Self::Matern { matern, .. } if column == row => -matern.rate,
            Self::Matern { matern, .. } if column == row + 1 => matern.rate,
            Self::Oscillator { damping, .. } => {
                damping.frequency * [[0.0, 1.0], [-1.0, -2.0 * damping.ratio]][row][column]
            }
            _ => 0.0,
        };
        let Self::Product(pair) = self else {
            let cells = self.transition_cells().into_iter();
            return cells.zip(out).for_each(|(cell, out)| out.fill(entry(cell)));
        };
        let identities = pair.each_ref().map(|factor| factor.transitions(&[0.0; BLOCK]));
        let mut drifts = identities.clone();
        (0..2).for_each(|i| pair[i].fill_drift(&mut drifts[i]));
        add_product_rule(out, &identities, &drifts);
    }

    /// Writes Q for a function of this variance.
    pub fn fill_noise(
        &self,
        gaps: &Lanes,
        transitions: &[Lanes],
        variance: f64,
        out: &mut [Lanes],
    ) {
        match self {
            Self::Constant => out[0] = [0.0; BLOCK],
            Self::Matern { matern, .. } => matern.fill_noise(gaps, &transitions[0], variance, out),
            Self::Oscillator { damping, .. } => {
                oscillator::fill_noise(*damping, gaps, transitions, variance, out)
            }
            // Q = Q₁ ⊗ Π₂ + (Π₁ − Q₁) ⊗ Q₂, in which nothing cancels.
            Self::Product(pair) => {
                let (mut left, right) = (pair[0].noise(gaps, variance), pair[1].noise(gaps, 1.0));
                let cells = pair[1].noise_cells().into_iter();
                let stationary = Vec::from_iter(cells.map(|it| [pair[1].covariance(it); BLOCK]));
                out.fill([0.0; BLOCK]);
                add_outer_product(out, &left, &stationary);
                for (entry, cell) in left.iter_mut().zip(pair[0].noise_cells()) {
                    let stationary = variance * pair[0].covariance(cell);
                    *entry = lanes(|i| stationary - entry[i]);
                }
                add_outer_product(out, &left, &right);
            }
        }
    }

    fn transitions(&self, gaps: &Lanes) -> Vec<Lanes> {
        let mut transitions = table(self.transition_cells().len());
        self.fill_transitions(gaps, &mut transitions);
        transitions
    }

    fn noise(&self, gaps: &Lanes, variance: f64) -> Vec<Lanes> {
        let mut noise = table(self.states().pow(2));
        self.fill_noise(gaps, &self.transitions(gaps), variance, &mut noise);
        noise
    }

    /// Adds the weighted derivatives of A to each hyperparameter's sum.
    pub fn contract(
        &self,
        gaps: &Lanes,
        transitions: &[Lanes],
        weights: &[Lanes],
        sums: &mut [f64],
    ) {
        match self {
            Self::Constant
            | Self::Matern { first: None, .. }
            | Self::Oscillator { first: None, .. } => {}
            Self::Matern { matern, first: Some(first) } => {
                sums[*first] += matern.contract(gaps, transitions, weights);
            }
            Self::Oscillator { damping, first: Some(first) } => {
                oscillator::contract(*damping, gaps, weights, &mut sums[*first..]);
            }
            Self::Product(pair) => {
                let values = pair.each_ref().map(|factor| factor.transitions(gaps));
                let weights = factor_weights(weights, &values[0], &values[1]);
                (0..2).for_each(|i| pair[i].contract(gaps, &values[i], &weights[i], sums));
            }
        }
    }
}
