//! The queries that an exact low-rank factor's pivots do not account for, as far outside the data.
//!
//! For those, E = k(X, queries) − V·featuresᵀ is not negligible, and takes a pass over every row.

use std::ops::Range;

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatMut, MatRef};
use nalgebra::DMatrix;

use super::inducing::{FeatureMap, InducingSet};
use super::pass::{FEWEST_ROWS, Pass, whitening_weights};
use super::tolerance::Tolerance;
use crate::kernel::{Kernel, Points, tiles};
use crate::numerics::matrix::{add_product, scale_rows, select_rows};
use crate::numerics::threads::pieces;
use crate::solver::projection::{Covariance, Projection, QUERY_BLOCK};
use crate::solver::system::System;

/// The queries of a set that need the correction.
pub struct Correction<'a> {
    kernel: &'a dyn Kernel,
    /// Their places in that set.
    places: Vec<usize>,
    points: DMatrix<f64>,
    features: Mat<f64>,
}

/// Sums over the rows.
struct Sums {
    /// EᵀD⁻¹B and EᵀD⁻¹E.
    projection: Projection,
    /// EᵀD⁻¹V.
    with_features: Mat<f64>,
}

impl<'a> Correction<'a> {
    /// Those that the pivots alone would predict less than exactly, if there are any.
    pub fn among(
        kernel: &'a dyn Kernel,
        queries: Points<'_>,
        features: MatRef<'_, f64>,
        tolerance: Tolerance,
    ) -> Option<Self> {
        let places = tolerance.missed(kernel, queries, features);
        let entry = |i: usize, j| queries.coordinate(j)[places[i]];
        (!places.is_empty()).then(|| Self {
            kernel,
            points: DMatrix::from_fn(places.len(), queries.dimensions(), entry),
            features: select_rows(features, &places),
            places: places.clone(),
        })
    }

    /// Adds EᵀD⁻¹B and EᵀD⁻¹E to what is explained of the whole set, and takes EᵀD⁻¹V from its features.
    pub fn correct(
        &self,
        inducing: &InducingSet,
        system: &System<'_>,
        covariance: Covariance,
        projection: &mut Projection,
        features: &mut Mat<f64>,
    ) {
        // A large joint reduction cannot have a copy for each task, so it goes a task at a time.
        let stride = if self.places.len() > QUERY_BLOCK { FEWEST_ROWS } else { system.len() };
        for sums in pieces(0..system.len(), stride)
            .flat_map(|rows| self.sum(inducing, system, rows, covariance))
        {
            self.scatter(projection.weighted.as_mut(), 1.0, sums.projection.weighted.as_ref());
            self.scatter(features.as_mut(), -1.0, sums.with_features.as_ref());
            for (j, column) in sums.projection.reduction.col_iter().enumerate() {
                let place = if covariance == Covariance::Full { self.places[j] } else { j };
                self.scatter(
                    projection.reduction.col_mut(place).as_mat_mut(),
                    1.0,
                    column.as_mat(),
                );
            }
        }
    }

    /// Adds a multiple of each query's row to the row at its place.
    fn scatter(&self, mut target: MatMut<'_, f64>, scale: f64, source: MatRef<'_, f64>) {
        for j in 0..source.ncols() {
            for (i, &place) in self.places.iter().enumerate() {
                target[(place, j)] += scale * source[(i, j)];
            }
        }
    }

    fn sum(
        &self,
        inducing: &InducingSet,
        system: &System<'_>,
        rows: Range<usize>,
        covariance: Covariance,
    ) -> Vec<Sums> {
        let (count, rank) = (self.places.len(), inducing.len());
        let start = || Sums {
            projection: Projection::zeros(count, system.columns.ncols(), covariance),
            with_features: Mat::zeros(count, rank),
        };
        let pass = Pass { rows, spare: count, ..Pass::new(inducing, system) };
        pass.run(start, |sums, rows, precisions, block| {
            let (mut own, mut errors) = block.split_at_col_mut(rank);
            let points = system.points().rows(rows.clone());
            tiles::fill_matrix(self.kernel, points, (&self.points).into(), 0.0, errors.rb_mut());
            add_product(errors.rb_mut(), -1.0, own.rb(), self.features.transpose());
            let mut columns = system.columns.get(rows, ..).to_owned();
            let weights = whitening_weights(precisions);
            for matrix in [errors.rb_mut(), own.rb_mut(), columns.as_mut()] {
                scale_rows(matrix, &weights);
            }
            let errors = errors.rb().transpose();
            covariance.add_squares(sums.projection.reduction.as_mut(), 1.0, errors);
            add_product(sums.projection.weighted.as_mut(), 1.0, errors, columns.as_ref());
            add_product(sums.with_features.as_mut(), 1.0, errors, own.rb());
        })
    }
}
