//! The polynomials that span a mean function, made orthonormal over the training inputs.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatMut, MatRef};
use nalgebra::DMatrix;

use crate::data;
use crate::kernel::Points;
use crate::numerics::matrix::{column, column_mut};
use crate::numerics::triangular::{backward, forward_rows};
use crate::numerics::{simd, statistics};

/// A monomial is dropped when earlier ones leave less than this share of it.
const DEPENDENT: f64 = 1e-7;

/// A product of up to two centred and scaled columns.
#[derive(Debug, Clone, Copy)]
struct Monomial([Option<usize>; 2]);

#[derive(Debug, Clone, Copy)]
struct Standardization {
    centre: f64,
    /// 1/deviation, or 0 for a constant column.
    scale: f64,
}

#[derive(Debug, Clone)]
pub struct Polynomials {
    columns: Vec<Standardization>,
    monomials: Vec<Monomial>,
    /// The monomials are this lower-triangular matrix times the basis functions.
    root: Mat<f64>,
}

impl Polynomials {
    /// The first `terms` of 1, x₀, x₁, …, x₀², x₁x₀, x₁², …, less those that are dependent on `x`.
    pub fn new(x: &DMatrix<f64>, terms: usize) -> Self {
        let standardize = |j| {
            let deviation = statistics::deviation(data::column(x, j));
            Standardization {
                centre: statistics::mean(data::column(x, j)),
                scale: if deviation.is_normal() && statistics::varies(data::column(x, j)) {
                    1.0 / deviation
                } else {
                    0.0
                },
            }
        };
        let used = if terms > 1 { x.ncols() } else { 0 };
        let linear = (0..used).map(|i| [Some(i), None]);
        let quadratic = (0..used).flat_map(|i| (0..=i).map(move |j| [Some(i), Some(j)]));
        let all = [[None, None]].into_iter().chain(linear).chain(quadratic).map(Monomial);
        let mut basis = Self {
            columns: (0..used).map(standardize).collect(),
            monomials: Vec::new(),
            root: Mat::zeros(terms, terms),
        };
        let mut orthonormal = Mat::zeros(x.nrows(), terms);
        all.take(terms)
            .for_each(|monomial| basis.try_to_add(monomial, x.into(), orthonormal.as_mut()));
        basis.root.truncate(basis.len(), basis.len());
        basis
    }

    /// Gram–Schmidt in order, so that of two dependent monomials the one of lower degree stays.
    fn try_to_add(&mut self, monomial: Monomial, x: Points<'_>, orthonormal: MatMut<'_, f64>) {
        let (kept, rows) = (self.len(), x.len() as f64);
        let (earlier, rest) = orthonormal.split_at_col_mut(kept);
        let values = column_mut(rest, 0);
        self.fill(monomial, x, values);
        let size = simd::dot(values, values).sqrt();
        self.root.row_mut(kept).fill(0.0);
        // The second sweep removes what rounding left of the first.
        for j in (0..kept).chain(0..kept) {
            let share = simd::dot(column(earlier.rb(), j), values) / rows;
            simd::add_scaled(values, -share, column(earlier.rb(), j));
            self.root[(kept, j)] += share;
        }
        let left = simd::dot(values, values);
        if left.sqrt() > DEPENDENT * size {
            let typical = (left / rows).sqrt();
            simd::update(values, |value, _| value / typical);
            self.root[(kept, kept)] = typical;
            self.monomials.push(monomial);
        }
    }

    fn fill(&self, monomial: Monomial, points: Points<'_>, out: &mut [f64]) {
        out.fill(1.0);
        for j in monomial.0.into_iter().flatten() {
            let Standardization { centre, scale } = self.columns[j];
            out.iter_mut()
                .zip(points.coordinate(j))
                .for_each(|(out, x)| *out *= (x - centre) * scale);
        }
    }

    pub fn len(&self) -> usize {
        self.monomials.len()
    }

    pub fn at(&self, points: Points<'_>) -> Mat<f64> {
        let mut values = Mat::zeros(points.len(), self.len());
        for (j, &monomial) in self.monomials.iter().enumerate() {
            self.fill(monomial, points, column_mut(values.rb_mut(), j));
        }
        if self.len() > 1 {
            forward_rows(self.root.as_ref(), values.as_mut());
        }
        values
    }

    /// The coefficients of 1, x₀, x₁, …, x₀², x₁x₀, x₁², … for `offset` plus these coefficients of
    /// the basis.
    pub fn in_data_units(
        &self,
        coefficients: MatRef<'_, f64>,
        terms: usize,
        offset: f64,
    ) -> Vec<f64> {
        let mut standardized = coefficients.to_owned();
        backward(self.root.as_ref(), standardized.as_mut());
        // Each factor is a constant part plus a part in its column.
        let parts = |factor: Option<usize>| match factor.map(|j| self.columns[j]) {
            Some(Standardization { centre, scale }) => [(None, -centre * scale), (factor, scale)],
            None => [(None, 1.0), (None, 0.0)],
        };
        let mut expanded = vec![0.0; terms];
        expanded[0] = offset;
        for (&Monomial([first, second]), weight) in
            self.monomials.iter().zip(standardized.col(0).iter())
        {
            for (a, of_a) in parts(first) {
                for (b, of_b) in parts(second) {
                    let position = match (a.max(b), a.min(b)) {
                        (None, _) => 0,
                        (Some(i), None) => 1 + i,
                        (Some(i), Some(j)) => 1 + self.columns.len() + i * (i + 1) / 2 + j,
                    };
                    // A slope may overflow in the data's units, and must not spoil the absent parts.
                    if of_a * of_b != 0.0 {
                        expanded[position] += weight * of_a * of_b;
                    }
                }
            }
        }
        expanded
    }

    pub fn gradients(&self, point: &[f64]) -> Mat<f64> {
        let mut gradients = Mat::zeros(point.len(), self.len());
        let value = |factor: Option<usize>| {
            factor.map_or(1.0, |j| (point[j] - self.columns[j].centre) * self.columns[j].scale)
        };
        for (term, &Monomial([first, second])) in self.monomials.iter().enumerate() {
            for (varied, other) in [(first, second), (second, first)] {
                if let Some(j) = varied {
                    gradients[(j, term)] += self.columns[j].scale * value(other);
                }
            }
        }
        forward_rows(self.root.as_ref(), gradients.as_mut());
        gradients
    }
}
