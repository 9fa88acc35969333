//! Vecchia's sparse approximation of K⁻¹, the sum of uuᵀ over the conditionals.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use faer::{Mat, MatRef};

use super::conditionals::Conditionals;
use super::graph::{Graph, PIECE};
use super::lanes::LANES;
use crate::error::Result;
use crate::numerics::matrix::scale_rows;
use crate::numerics::simd;
use crate::numerics::threads::{Threads, column_bands};
use crate::solver::jitter::SINGULAR;
use crate::solver::summary::{Gram, Summary};
use crate::solver::system::System;

/// The summaries of pieces that are held at once have about this many values.
const ROUND_VALUES: usize = 1 << 21;

#[derive(Debug)]
pub struct Precision {
    pub graph: Arc<Graph>,
    /// The u of every conditional. As one allocation, it goes back to the system when it is dropped.
    vectors: Vec<f64>,
    /// For each piece of the graph, its [`Conditionals::solved`].
    solved: Vec<Vec<f64>>,
    pub summary: Summary,
    /// Only validation by groups needs them.
    appearances: OnceLock<Appearances>,
}

/// For each row, its places in the graph's list of rows.
#[derive(Debug)]
struct Appearances {
    starts: Vec<u32>,
    places: Vec<u32>,
}

impl Precision {
    /// Fails if a block shows an eigenvalue of its correlation matrix that is below `margin`.
    pub fn new(
        system: &System<'_>,
        graph: Arc<Graph>,
        solved_columns: usize,
        margin: f64,
    ) -> Result<Self> {
        let mut vectors = vec![0.0; graph.rows.len()];
        let mut tasks = graph.pieces().zip(vectors.chunks_mut(PIECE * graph.width())).peekable();
        let solve = |(range, room)| {
            let piece = Conditionals::new(system, &graph, range, solved_columns, room);
            let is_sound = margin * piece.inverse_eigenvalue_bound(system, &graph) <= 1.0;
            is_sound.then(|| (summarize(system, &graph, &piece), piece.solved.into_owned()))
        };
        let mut summary = Summary::zeros(system.columns.ncols(), system.targets);
        let (mut solved, round) =
            (Vec::new(), (ROUND_VALUES / system.columns.ncols().pow(2)).max(16));
        while tasks.peek().is_some() {
            for part in graph.threads().map(tasks.by_ref().take(round), solve) {
                let (part, of_piece) = part.ok_or(SINGULAR)?;
                summary.gram.add_scaled(1.0, &part.gram);
                summary.log_determinant += part.log_determinant;
                solved.push(of_piece);
            }
        }
        Ok(Self { graph, vectors, solved, summary, appearances: OnceLock::new() })
    }

    pub fn pieces(&self) -> impl Iterator<Item = Conditionals<'_>> {
        let vectors = self.vectors.chunks(PIECE * self.graph.width());
        let pieces = self.graph.pieces().zip(vectors).zip(self.solved.iter().map(Cow::from));
        pieces.map(|((range, vectors), solved)| Conditionals { range, vectors, solved })
    }

    pub fn times(&self, columns: MatRef<'_, f64>) -> Mat<f64> {
        if columns.ncols() < LANES {
            self.times_by::<1>(columns)
        } else {
            self.times_by::<LANES>(columns)
        }
    }

    /// `WIDTH` columns share each pass over the graph, and each load from memory.
    fn times_by<const WIDTH: usize>(&self, columns: MatRef<'_, f64>) -> Mat<f64> {
        let (graph, mut product) = (&*self.graph, Mat::zeros(columns.nrows(), columns.ncols()));
        let threads = Threads::for_flops(50.0 * graph.rows.len() as f64);
        threads.map(column_bands(product.as_mut(), WIDTH), |band| {
            let mut values = vec![[0.0; WIDTH]; columns.nrows()];
            let mut sums = values.clone();
            for (lane, j) in band.range.clone().enumerate() {
                values
                    .iter_mut()
                    .zip(columns.col(j).iter())
                    .for_each(|(to, &from)| to[lane] = from);
            }
            simd::run(
                #[inline(always)]
                || {
                    let conditionals =
                        graph.blocks(0..graph.len()).zip(self.vectors.chunks(graph.width()));
                    for ((rows, u), &times) in conditionals.zip(&graph.multiplicities) {
                        let mut z = [0.0; WIDTH];
                        for (&row, &u) in rows.iter().zip(u) {
                            let values = values[row as usize];
                            (0..WIDTH).for_each(|lane| z[lane] += u * values[lane]);
                        }
                        (0..WIDTH).for_each(|lane| z[lane] *= f64::from(times));
                        for (&row, &u) in rows.iter().zip(u) {
                            let sums = &mut sums[row as usize];
                            (0..WIDTH).for_each(|lane| sums[lane] += u * z[lane]);
                        }
                    }
                },
            );
            for (lane, out) in band.entries.col_iter_mut().enumerate() {
                out.iter_mut().zip(&sums).for_each(|(to, from)| *to = from[lane]);
            }
        });
        product
    }

    pub fn diagonal(&self) -> Vec<f64> {
        let mut diagonal = vec![0.0; self.graph.index.len()];
        let conditionals = self.pieces().flat_map(|piece| piece.iter(&self.graph));
        for ((rows, u), &times) in conditionals.zip(&self.graph.multiplicities) {
            for (&row, u) in rows.iter().zip(u) {
                diagonal[row as usize] += f64::from(times) * u * u;
            }
        }
        diagonal
    }

    pub fn bytes(&self) -> f64 {
        (size_of_val(&self.vectors[..]) + size_of_val(&self.graph.rows[..])) as f64
    }

    /// The lower triangle of the entries for these rows.
    pub fn block(&self, rows: &[usize]) -> Mat<f64> {
        struct Entry {
            conditional: usize,
            position: usize,
            value: f64,
        }
        let Appearances { starts, places } =
            self.appearances.get_or_init(|| self.find_appearances());
        let (width, mut entries) = (self.graph.width(), Vec::new());
        for (position, &row) in rows.iter().enumerate() {
            entries.extend(places[starts[row] as usize..starts[row + 1] as usize].iter().map(
                |&place| {
                    let (conditional, value) =
                        (place as usize / width, self.vectors[place as usize]);
                    Entry { conditional, position, value }
                },
            ));
        }
        entries
            .sort_unstable_by_key(|entry| (entry.conditional as u64) << 32 | entry.position as u64);
        let mut block = Mat::zeros(rows.len(), rows.len());
        for shared in entries.chunk_by(|a, b| a.conditional == b.conditional) {
            let times = f64::from(self.graph.multiplicities[shared[0].conditional]);
            for (k, a) in shared.iter().enumerate() {
                for b in &shared[..=k] {
                    block[(a.position, b.position)] += times * a.value * b.value;
                }
            }
        }
        block
    }

    fn find_appearances(&self) -> Appearances {
        let rows = &self.graph.rows;
        let mut starts = vec![0; self.graph.index.len() + 1];
        rows.iter().for_each(|&row| starts[row as usize] += 1);
        // Each start begins at the end of its row's places, and moves back as they are filled.
        (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        let mut places = vec![0; rows.len()];
        for (place, &row) in rows.iter().enumerate().rev() {
            starts[row as usize] -= 1;
            places[starts[row as usize] as usize] = place as u32;
        }
        Appearances { starts, places }
    }
}

fn summarize(system: &System<'_>, graph: &Graph, piece: &Conditionals<'_>) -> Summary {
    let times = graph.multiplicities[piece.range.clone()].iter().map(|&times| f64::from(times));
    let mut whitened = piece.whiten(graph, system);
    scale_rows(whitened.as_mut(), &Vec::from_iter(times.clone().map(f64::sqrt)));
    let logarithms = piece.iter(graph).map(|(_, u)| -2.0 * u[graph.neighbors].ln());
    Summary {
        gram: Gram::of(whitened.as_ref(), system.targets),
        log_determinant: logarithms.zip(times).map(|(logarithm, times)| times * logarithm).sum(),
        trace_residual: 0.0,
    }
}
