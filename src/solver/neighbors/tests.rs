use std::sync::Arc;

use faer::Mat;
use nalgebra::{DMatrix, DVector};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::finder::Finder;
use super::gradient::gradient;
use super::graph::Graph;
use super::index::{Index, scattered};
use super::metric::Metric;
use super::precision::Precision;
use super::tree::{Scratch, Tree};
use crate::kernel::{Categorical, Constant, Matern, White, tiles};
use crate::numerics::simd::levels;
use crate::solver::Coefficients;
use crate::solver::System;

fn uniform(rows: usize, columns: usize, seed: u64) -> DMatrix<f64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    DMatrix::from_fn(rows, columns, |_, _| random.random())
}

const LENGTHS: [f64; 2] = [0.2, 1.5];

fn with_system(rows: usize, test: impl Fn(&System<'_>)) {
    let kernel = &(Constant::new(2.0) * Matern::ard(1.5, LENGTHS) + White::new(0.1));
    let x = &uniform(rows, 2, 1);
    let columns = Mat::from_fn(rows, 2, |i, j| [(9.0 * x[i]).sin(), 1.0][j]);
    let mut diagonal = tiles::diagonal(kernel, x.into());
    diagonal.iter_mut().enumerate().for_each(|(i, v)| v.noise *= (i % 4) as f64);
    test(&System {
        kernel,
        x,
        diagonal: &diagonal,
        columns: columns.as_ref(),
        targets: 1,
        transposed: None,
    });
}

fn precision(
    system: &System<'_>,
    neighbors: usize,
    conditionals: usize,
    solved_columns: usize,
) -> Precision {
    let index = Index::new(system.x, Metric::new(system.kernel, system.x), scattered(system.len()));
    let graph = Graph::new(Arc::new(index), system.kernel, neighbors, conditionals);
    Precision::new(system, Arc::new(graph), solved_columns, 0.0).unwrap()
}

#[test]
fn the_tree_finds_what_sorting_finds() {
    let mut scratch = Scratch::default();
    // With few levels there are ties and repeats, which go to the later point.
    for (rows, columns, levels) in
        [(1, 1, 9.0), (700, 1, 5.0), (900, 2, 12.0), (640, 3, 300.0), (99, 0, 1.0)]
    {
        let points = uniform(columns, rows, 2).map(|value| (value * levels).floor());
        let tree = Tree::new(points.as_slice(), rows, Vec::new());
        for (before, count) in (0..rows).map(|before| (before, 10 + before % 40)) {
            let query = points.column(before);
            let mut expected = Vec::from_iter((0..before).rev());
            expected.sort_by_cached_key(|&i| (points.column(i) - query).norm_squared() as u64);
            expected.truncate(count);
            let found = tree.nearest(query.as_slice(), count, before, &mut scratch);
            found.sort_unstable();
            assert_eq!(Vec::from_iter(found.iter().map(|found| found.rank())), expected);
        }
    }
}

/// K⁻¹ as in the textbook: all earlier rows sorted by distance, and an inverse for each block.
fn naive_precision(system: &System<'_>, neighbors: usize) -> DMatrix<f64> {
    let (n, x) = (system.len(), system.x);
    let order = Vec::from_iter(scattered(n).into_iter().map(|row| row as usize));
    let point = |i: usize| [x[(i, 0)], x[(i, 1)]];
    let entry = |i: usize, j: usize| {
        system.kernel.value(&point(i), &point(j)) + f64::from(i == j) * system.diagonal[i].noise
    };
    let mut precision = DMatrix::zeros(n, n);
    for (rank, &own) in order.iter().enumerate() {
        let distance = |i: usize| {
            (0..2).map(|j| ((x[(i, j)] - x[(own, j)]) / LENGTHS[j]).powi(2)).sum::<f64>()
        };
        let mut rows = order[..rank].to_vec();
        rows.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        rows.truncate(neighbors);
        rows.insert(0, own);
        let inverse = DMatrix::from_fn(rows.len(), rows.len(), |i, j| entry(rows[i], rows[j]));
        let inverse = inverse.try_inverse().unwrap();
        let mut u = DVector::zeros(n);
        rows.iter().enumerate().for_each(|(i, &row)| u[row] = inverse[i] / inverse[0].sqrt());
        precision += &u * u.transpose();
    }
    precision
}

#[test]
fn the_precision_is_that_of_a_naive_vecchia() {
    with_system(150, |system| {
        for neighbors in [1, 7, 8, 30, 45] {
            let expected = naive_precision(system, neighbors);
            let y = DVector::from_fn(150, |i, _| system.columns[(i, 0)]);
            let log_determinant = -expected.clone().cholesky().unwrap().ln_determinant();
            levels::at_each(|| {
                let found = precision(system, neighbors, usize::MAX, 0);
                assert!((found.summary.log_determinant - log_determinant).abs() < 1e-7);
                assert!((found.summary.gram.targets[0] - y.dot(&(&expected * &y))).abs() < 1e-7);
                let (whole, rows) =
                    (found.times(Mat::identity(150, 150).as_ref()), [140, 3, 77, 78]);
                let error = Mat::from_fn(150, 150, |i, j| whole[(i, j)] - expected[(i, j)]);
                assert!(error.norm_max() < 1e-8 * expected.amax());
                let block = found.block(&rows);
                for (i, j) in (0..4).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                    assert!((block[(i, j)] - whole[(rows[i], rows[j])]).abs() < 1e-9);
                }
            });
        }
    });
}

#[test]
fn the_gradient_is_the_same_whether_or_not_its_solves_were_kept() {
    with_system(300, |system| {
        let [kept, anew] = [2, 0].map(|solved_columns| {
            let (found, mut sums) = (precision(system, 10, 100, solved_columns), [0.0; 4]);
            let beta = Mat::full(1, 1, 0.3);
            let coefficients = Coefficients { beta: beta.as_ref(), root: beta.get(..0, ..0) };
            (gradient(system, &found, coefficients, &mut sums), sums)
        });
        assert_eq!(kept, anew);
    });
}

#[test]
fn a_sample_of_the_conditionals_estimates_them_all() {
    with_system(20_000, |system| {
        let [all, sample] = [20_000, 2000].map(|count| precision(system, 10, count, 0));
        assert!(sample.graph.len().abs_diff(2000) < 200, "{}", sample.graph.len());
        assert_eq!(sample.graph.multiplicities.iter().sum::<u32>(), 20_000);
        let ratio = sample.summary.log_determinant / all.summary.log_determinant;
        assert!((ratio - 1.0).abs() < 0.06, "{ratio}");
    });
}

#[test]
fn labels_of_few_and_of_many_levels_find_what_sorting_finds() {
    let (rows, levels, lengths) = (3000, [3.0, 60.0, 1700.0], [4.0, 1.0, 2.0]);
    let x = uniform(rows, 4, 3)
        .map_with_location(|_, j, v| if j == 0 { v } else { (v * levels[j - 1]).floor() });
    let alike = |j: usize| Categorical::new(j).with_length_scale(lengths[j - 1]);
    let kernel = Matern::new(1.5, 0.2) * alike(1) * alike(2) * alike(3) + White::new(0.1);
    let index = Index::new(&x, Metric::new(&kernel, &x), scattered(rows));
    assert!(!index.metric.needs_ranking());
    let mut finder = Finder::new(&index, &kernel);
    for rank in (1..rows).step_by(41) {
        let own = index.order[rank] as usize;
        let squared = |&row: &u32| {
            let differs = |j: usize| f64::from(x[(row as usize, j)] != x[(own, j)]);
            let of_labels: f64 = (1..4).map(|j| 2.0 * differs(j) / lengths[j - 1].powi(2)).sum();
            of_labels + ((x[row as usize] - x[own]) / 0.2).powi(2)
        };
        let mut expected = Vec::from_iter(index.order[..rank].iter().map(squared));
        expected.sort_by(f64::total_cmp);
        finder.move_to((&x).into(), own, rank);
        let found = finder.best_first(40);
        assert_eq!(found.len(), rank.min(40));
        assert!(found.iter().zip(expected).all(|(row, least)| (squared(row) - least).abs() < 1e-4));
    }
}

#[test]
fn a_search_keeps_its_neighbours_while_only_what_hardly_matters_changes() {
    let x =
        uniform(2000, 4, 4).map_with_location(|_, j, v| if j < 3 { v } else { (50.0 * v).floor() });
    let metric = |lengths: [f64; 3], offsets: f64| {
        let offsets = Constant::new(offsets) * Categorical::new(3).with_length_scale(1e-3);
        let numbers = Matern::ard(2.5, lengths.into_iter().chain([1.0]));
        Metric::new(&(numbers + offsets + White::new(0.1)), &x)
    };
    let held = metric([0.2, 0.3, 50.0], 0.5);
    assert!(held.is_near(&metric([0.21, 0.3, 5000.0], 0.55)));
    assert!(!held.is_near(&metric([0.2, 1.0, 50.0], 0.5)));
    assert!(!held.is_near(&metric([0.2, 0.3, 50.0], 0.01)));
}
