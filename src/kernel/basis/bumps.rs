//! Gaussian bumps h·exp(−½ Σⱼ ((xⱼ − cⱼ)/ℓⱼ)²).

use faer::MatMut;
use faer::reborrow::ReborrowMut;

use super::Family;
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

#[derive(Debug, Clone)]
pub struct Bump {
    pub height: f64,
    pub centre: Vec<f64>,
    /// One for each column.
    pub extents: Vec<Extent>,
}

impl Bump {
    /// Of height 1.
    pub fn new(centre: Vec<f64>, extents: &[Extent]) -> Self {
        Self { height: 1.0, centre, extents: extents.to_vec() }
    }

    pub fn fill(&self, points: Points<'_>, out: &mut [f64]) {
        /// A bump is 0 beyond this squared distance, which keeps slow subnormal numbers out of products.
        const FARTHEST: f64 = 200.0;
        out.fill(0.0);
        for (j, (&centre, &extent)) in self.centre.iter().zip(&self.extents).enumerate() {
            match extent {
                Extent::Length(length) => (out.iter_mut().zip(points.coordinate(j)))
                    .for_each(|(square, x)| *square += ((x - centre) / length).powi(2)),
                Extent::Label => (out.iter_mut().zip(points.coordinate(j)))
                    .filter(|(_, x)| **x != centre)
                    .for_each(|(square, _)| *square = FARTHEST),
                Extent::Ignored => {}
            }
        }
        simd::update(
            out,
            #[inline(always)]
            |square, math| {
                if square < FARTHEST { self.height * math.exp(-0.5 * square) } else { 0.0 }
            },
        );
    }
}

/// All have the same number of columns.
#[derive(Debug)]
pub struct Bumps(pub Vec<Bump>);

impl Bumps {
    pub const NAME: &str = "Bumps";

    fn dimensions(&self) -> usize {
        self.0.first().map_or(0, |bump| bump.centre.len())
    }

    #[cfg(feature = "serde")]
    pub fn from_settings(settings: &[f64]) -> Option<Self> {
        let (&columns, rest) = settings.split_first()?;
        let columns = super::whole_number(columns)?;
        let extent = |&code: &f64| match code {
            0.0 => Extent::Label,
            ..0.0 => Extent::Ignored,
            length => Extent::Length(length),
        };
        let bump = |own: &[f64]| Bump {
            height: own[0],
            centre: own[1..=columns].to_vec(),
            extents: own[columns + 1..].iter().map(extent).collect(),
        };
        let bumps = rest.chunks_exact(columns.checked_mul(2)? + 1);
        (columns > 0 && bumps.remainder().is_empty()).then(|| Self(bumps.map(bump).collect()))
    }
}

impl Family for Bumps {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn columns(&self) -> Vec<usize> {
        let matters = |&j: &usize| self.0.iter().any(|bump| bump.extents[j] != Extent::Ignored);
        (0..self.dimensions()).filter(matters).collect()
    }

    fn fill(&self, points: Points<'_>, mut out: MatMut<'_, f64>) {
        for (k, bump) in self.0.iter().enumerate() {
            bump.fill(points, column_mut(out.rb_mut(), k));
        }
    }

    fn fill_gradients(&self, point: &[f64], mut out: MatMut<'_, f64>) {
        for (k, bump) in self.0.iter().enumerate() {
            let mut value = [0.0];
            bump.fill(Points::single(point), &mut value);
            for (j, &extent) in bump.extents.iter().enumerate().filter(|_| value != [0.0]) {
                if let Extent::Length(length) = extent {
                    out[(j, k)] = -value[0] * ((point[j] - bump.centre[j]) / length) / length;
                }
            }
        }
    }

    fn settings(&self) -> Vec<f64> {
        let code = |extent: &Extent| match *extent {
            Extent::Length(length) => length,
            Extent::Label => 0.0,
            Extent::Ignored => -1.0,
        };
        let mut settings = vec![self.dimensions() as f64];
        for Bump { height, centre, extents } in &self.0 {
            settings.push(*height);
            settings.extend(centre.iter().copied().chain(extents.iter().map(code)));
        }
        settings
    }
}
