//! `predict_average` against the textbook's block kriging, and against draws.

use gaussian_process::kernel::{Constant, Kernel, Matern, White};
use gaussian_process::nalgebra::{DMatrix, DVector};
use gaussian_process::{GaussianProcessRegressor, Mean, Solver, Transform};

use crate::common::{assert_mentions, assert_near};
use crate::data::{Random, Table, mean};

const NOISE: f64 = 0.05;

fn kernel() -> impl Kernel + Clone {
    Constant::new(1.0) * Matern::new(1.5, 0.2) + White::new(NOISE)
}

fn field(rows: usize) -> Table {
    Random::new(0).table(rows, 2, |x, random| (5.0 * x[0]).sin() + x[1] + 0.2 * random.normal())
}

/// The centres of the cells of a square with this side.
fn grid(cells: usize, side: f64) -> Vec<[f64; 2]> {
    let centre = |i: usize| side * (i as f64 + 0.5) / cells as f64;
    (0..cells * cells).map(|i| [centre(i % cells), centre(i / cells)]).collect()
}

/// The mean and the deviation of the average.
fn block_kriging(Table { x, y }: &Table, block: &[[f64; 2]]) -> [f64; 2] {
    let k = |a: &[f64], b: &[f64]| {
        let s = 3f64.sqrt() * (a[0] - b[0]).hypot(a[1] - b[1]) / 0.2;
        (1.0 + s) * (-s).exp()
    };
    let with_block = |a: &[f64]| mean(block.iter().map(|b| k(a, b)));
    let matrix =
        DMatrix::from_fn(y.len(), y.len(), |i, j| k(&x[i], &x[j]) + NOISE * f64::from(i == j));
    let cross = DVector::from_fn(y.len(), |i, _| with_block(&x[i]));
    let weights = matrix.cholesky().unwrap().solve(&cross);
    let variance = mean(block.iter().map(|a| with_block(a))) - weights.dot(&cross);
    [weights.dot(&DVector::from_column_slice(y)), variance.sqrt()]
}

fn model(table: &Table, solver: Solver) -> GaussianProcessRegressor {
    let builder = GaussianProcessRegressor::builder(kernel()).mean(Mean::Zero);
    builder.solver(solver).condition(&table.x, &table.y).unwrap()
}

#[test]
fn a_small_block_is_exact() {
    let (table, block) = (field(60), grid(12, 0.6));
    let average = model(&table, Solver::Dense).predict_average(&block).unwrap();
    let [mean, deviation] = block_kriging(&table, &block);
    assert_near("the mean", average.mean(), mean, 1e-10);
    assert_near("the deviation", average.latent_std(), deviation, 1e-10);
    let upper = average.latent_interval(0.95).unwrap().upper;
    assert_near("the interval", upper, mean + 1.959_963_984_540_054 * deviation, 1e-9);
}

#[test]
fn a_hundred_thousand_points_agree_with_a_coarser_grid() {
    let table = field(100);
    let average = model(&table, Solver::Dense).predict_average(&grid(317, 1.0)).unwrap();
    let [mean, deviation] = block_kriging(&table, &grid(50, 1.0));
    assert_near("the mean", average.mean(), mean, 1e-3);
    assert_near("the deviation", average.latent_std() / deviation, 1.0, 0.03);
}

#[test]
fn neighbours_come_close() {
    let (table, block) = (field(600), grid(50, 0.8));
    let average = model(&table, Solver::Neighbors(20)).predict_average(&block).unwrap();
    let [mean, deviation] = block_kriging(&table, &block);
    assert_near("the mean", average.mean(), mean, 0.25 * deviation);
    assert_near("the deviation", average.latent_std() / deviation, 1.0, 0.15);
}

#[test]
fn under_a_transform_it_is_the_average_of_drawn_functions() {
    let (Table { x, y }, block) = (field(25), grid(8, 1.0));
    let y = Vec::from_iter(y.iter().map(|y| y.exp()));
    let builder = GaussianProcessRegressor::builder(kernel()).transform(Transform::Log);
    let gp = builder.condition(&x, &y).unwrap();
    let (average, drawn) =
        (gp.predict_average(&block).unwrap(), gp.draws(&block, 20_000, 0).unwrap().row_mean());
    assert_near("the mean", average.mean() / drawn.mean(), 1.0, 0.005);
    assert_near("the variance", average.latent_variance() / drawn.variance(), 1.0, 0.06);
    let ends = average.latent_interval(0.9).unwrap();
    let within = mean(drawn.iter().map(|it| f64::from((ends.lower..ends.upper).contains(it))));
    assert_near("the coverage", within, 0.9, 0.04);

    let one = gp.predict_average(&[[2.0, 0.5]]).unwrap().latent_interval(0.9).unwrap();
    let alone = gp.predict_one(&[2.0, 0.5]).unwrap().latent_interval(0.9).unwrap();
    assert_near("one point", one.lower, alone.lower, 1e-9);
    assert_near("one point", one.upper, alone.upper, 1e-9);
}

#[test]
fn bad_points_are_refused() {
    let gp = model(&field(10), Solver::Dense);
    assert_mentions(gp.predict_average(&[[0.0; 2]; 0]).unwrap_err(), &["query"]);
    assert_mentions(gp.predict_average(&[[0.0, f64::NAN]]).unwrap_err(), &["NaN"]);
    assert_mentions(gp.predict_average(&[[0.0; 3]]).unwrap_err(), &["columns"]);
}
