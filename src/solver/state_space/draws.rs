//! Draws at many queries, in linear time (Durbin and Koopman 2002).
//!
//! A draw from the prior, less what its own noisy values at the rows say about it, has the posterior
//! covariance. Unlike a factor of that covariance, this stays accurate however close the queries are.

use faer::{Mat, MatMut};

use super::coupling::Propagated;
use super::dynamics::Term;
use super::filtered::Filtered;
use super::lanes::BLOCK;
use super::layout::Transition;
use super::predict::project;
use super::process::Cell;
use super::smoother::{Cache, Smoother};
use crate::kernel::Points;
use crate::numerics::matrix::column_mut;
use crate::numerics::threads::row_bands;
use crate::numerics::{cholesky, simd};
use crate::solver::factor::{Normal, Sampler};
use crate::solver::order::Order;
use crate::solver::projection::{Covariance, Projection};
use crate::solver::system::{Signal, System};

/// The draws that share a pass over the rows. Each holds a value for every row.
const DRAWS_AT_A_TIME: usize = 16;

pub struct Simulation<'a> {
    pub smoother: Smoother<'a>,
    pub queries: Points<'a>,
}

impl Sampler for Simulation<'_> {
    fn draw(self: Box<Self>, errors: MatMut<'_, f64>, normal: &mut Normal<'_>) -> Projection {
        let (Smoother { series, system, .. }, queries) = (self.smoother, self.queries);
        let times = [system.points(), queries].map(|points| series.dynamics.times(points)).concat();
        let order = Order::of(&times);
        for mut band in row_bands(errors, DRAWS_AT_A_TIME) {
            let normal = &mut |draw| normal(band.range.start + draw);
            let mut prior = self.prior(&order, order.times(&times), band.range.len(), normal);
            let (mut at_rows, at_queries) = prior.split_at_row_mut(system.len());
            for (j, draw) in at_rows.as_mut().col_iter_mut().enumerate() {
                let with_noise = draw.iter_mut().zip(system.diagonal);
                with_noise.for_each(|(value, v)| *value += v.noise.sqrt() * normal(j));
            }
            let system = &System {
                columns: at_rows.as_ref(),
                targets: at_rows.ncols(),
                transposed: None,
                ..*system
            };
            let (filtered, cache) = (&Filtered::new(series, system), &Cache::default());
            let smoother = Smoother { series, system, filtered, cache, most_kept: 0 };
            let explained = project(smoother, Signal::Whole, queries, Covariance::None, None);
            band.entries.copy_from((at_queries - explained.weighted).transpose());
        }
        project(self.smoother, Signal::Whole, queries, Covariance::Diagonal, None)
    }
}

impl Simulation<'_> {
    /// Draws of the prior, one in each column, with a row for each of the ordered times.
    fn prior(
        &self,
        order: &Order,
        times: &[f64],
        draws: usize,
        normal: &mut Normal<'_>,
    ) -> Mat<f64> {
        let dynamics = &self.smoother.series.dynamics;
        let (pattern, mut tables) = (&dynamics.pattern, dynamics.tables());
        let cells = Vec::from_iter(dynamics.terms.iter().map(|term| term.process.noise_cells()));
        let (mut values, mut noise) = (Mat::zeros(times.len(), draws), dynamics.noise_table());
        let (mut states, mut scratch) = (Propagated::zeros(draws, pattern), Scratch::default());
        for (term, cells) in dynamics.terms.iter().zip(&cells) {
            let stationary =
                cells.iter().map(|&it| (it, term.variance * term.process.covariance(it)));
            scratch.add_normal(term, stationary, states.vectors_mut(), normal);
        }
        for (position, lane) in (0..times.len()).map(|position| (position, position % BLOCK)) {
            if lane == 0 {
                for (lane, i) in (position..times.len().min(position + BLOCK)).enumerate() {
                    tables.times[lane] = times[i];
                    tables.gaps[lane] = times[i] - times[i.saturating_sub(1)];
                }
                dynamics.fill_with_noise(&mut tables, &mut noise);
            }
            states.advance(Transition::new(&tables.transitions, lane));
            for (term, cells) in dynamics.terms.iter().zip(&cells) {
                let added = noise[term.spans.noise.clone()].iter().map(|entry| entry[lane]);
                scratch.add_normal(
                    term,
                    cells.iter().copied().zip(added),
                    states.vectors_mut(),
                    normal,
                );
            }
            let (row, states) = (order.row(position), states.vectors_mut());
            for (feature, &state) in tables.features.iter().zip(&pattern.observed) {
                (0..draws).for_each(|j| values[(row, j)] += feature[lane] * states[(j, state)]);
            }
        }
        values
    }
}

/// Memory for the small covariance of one process, and for its normal numbers.
#[derive(Default)]
struct Scratch {
    root: Vec<f64>,
    normals: Vec<f64>,
}

impl Scratch {
    /// Adds an independent normal vector with this covariance to each copy of the term's process.
    fn add_normal(
        &mut self,
        term: &Term,
        covariance: impl Iterator<Item = (Cell, f64)>,
        mut states: MatMut<'_, f64>,
        normal: &mut Normal<'_>,
    ) {
        let (size, Self { root, normals }) = (term.process.states(), self);
        root.resize(size * size, 0.0);
        covariance.for_each(|(Cell { row, column }, value)| root[row * size + column] = value);
        // Over no gap there is no variance.
        cholesky::factorize_semidefinite(root, size);
        for first in term.spans.states.clone().step_by(size) {
            for j in 0..size {
                normals.clear();
                normals.extend((0..states.nrows()).map(&mut *normal));
                for i in j..size {
                    simd::add_scaled(
                        column_mut(states.as_mut(), first + i),
                        root[i * size + j],
                        normals,
                    );
                }
            }
        }
    }
}
