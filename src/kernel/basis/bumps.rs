//! Gaussian bumps exp(−½ Σⱼ ((xⱼ − cⱼ)/ℓⱼ)²) of height 1.

use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut};
use nalgebra::DMatrix;

use super::family::Family;
use crate::kernel::Points;
use crate::numerics::matrix::column_mut;
use crate::numerics::simd;

/// How far a bump reaches along one column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Extent {
    /// A positive, finite ℓ.
    Length(f64),
    /// The bump is 0 wherever the column differs from its centre.
    Label,
    /// The column does not matter.
    Ignored,
}

#[derive(Debug)]
pub struct Bumps {
    /// A row for each bump.
    centres: DMatrix<f64>,
    /// One for each of their columns.
    extents: Vec<Extent>,
}

impl Bumps {
    pub const NAME: &str = "Bumps";

    pub fn new(centres: &DMatrix<f64>, extents: &[Extent]) -> Self {
        debug_assert_eq!(centres.ncols(), extents.len());
        Self { centres: centres.clone(), extents: extents.to_vec() }
    }

    #[cfg(feature = "serde")]
    pub fn from_settings(settings: &[f64]) -> Option<Self> {
        let (&columns, rest) = settings.split_first()?;
        let (codes, centres) = rest.split_at_checked(super::family::whole_number(columns)?)?;
        let extent = |&code: &f64| match code {
            0.0 => Extent::Label,
            ..0.0 => Extent::Ignored,
            length => Extent::Length(length),
        };
        let rows = centres.len().checked_div(codes.len())?;
        let centres = DMatrix::from_column_slice(rows, codes.len(), &centres[..rows * codes.len()]);
        Some(Self { centres, extents: codes.iter().map(extent).collect() })
    }
}

impl Family for Bumps {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn len(&self) -> usize {
        self.centres.nrows()
    }

    fn columns(&self) -> Vec<usize> {
        (0..self.extents.len()).filter(|&j| self.extents[j] != Extent::Ignored).collect()
    }

    fn fill(&self, points: Points<'_>, mut out: MatMut<'_, f64>) {
        /// A bump is 0 beyond this squared distance, which keeps slow subnormal numbers out of products.
        const FARTHEST: f64 = 200.0;
        let columns = self.columns();
        for bump in 0..self.len() {
            let squares = column_mut(out.rb_mut(), bump);
            squares.fill(0.0);
            for &j in &columns {
                let centre = self.centres[(bump, j)];
                let entries = squares.iter_mut().zip(points.coordinate(j));
                match self.extents[j] {
                    Extent::Length(length) => {
                        entries.for_each(|(square, x)| *square += ((x - centre) / length).powi(2));
                    }
                    _ => entries.filter(|(_, x)| **x != centre).for_each(|(it, _)| *it = FARTHEST),
                }
            }
            simd::update(
                squares,
                #[inline(always)]
                |square, math| if square < FARTHEST { math.exp(-0.5 * square) } else { 0.0 },
            );
        }
    }

    fn fill_gradients(&self, point: &[f64], mut out: MatMut<'_, f64>) {
        let mut heights = Mat::zeros(1, self.len());
        self.fill(Points::single(point), heights.as_mut());
        for (j, &extent) in self.extents.iter().enumerate() {
            let Extent::Length(length) = extent else { continue };
            for bump in (0..self.len()).filter(|&bump| heights[(0, bump)] > 0.0) {
                let distance = (point[j] - self.centres[(bump, j)]) / length;
                out[(j, bump)] = -heights[(0, bump)] * distance / length;
            }
        }
    }

    fn settings(&self) -> Vec<f64> {
        let codes = self.extents.iter().map(|extent| match *extent {
            Extent::Length(length) => length,
            Extent::Label => 0.0,
            Extent::Ignored => -1.0,
        });
        let count = [self.extents.len() as f64];
        count.into_iter().chain(codes).chain(self.centres.iter().copied()).collect()
    }
}
