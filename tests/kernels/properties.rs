//! What holds for every kernel expression.

use gaussian_process::kernel::{Kernel, Points, Variance, check};
use gaussian_process::nalgebra::DMatrix;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::common::{assert_all_near, assert_all_relative, assert_near, values};
use crate::textbook::{Expression, Observations, expressions};

const COLUMNS: usize = 3;

/// An expression and two sets of points.
#[derive(Debug)]
struct Case {
    expression: Expression,
    a: Vec<Vec<f64>>,
    b: Vec<Vec<f64>>,
}

/// The points lie on a grid, so that coordinates repeat and inner products vanish.
fn cases(a_sizes: &[usize], b_sizes: &[usize]) -> impl Strategy<Value = Case> + use<> {
    let points = |sizes: &[usize]| {
        let point = vec((-4..=4).prop_map(|i| f64::from(i) / 4.0), COLUMNS);
        select(sizes.to_vec()).prop_flat_map(move |size| vec(point.clone(), size))
    };
    (expressions(COLUMNS, 3), points(a_sizes), points(b_sizes))
        .prop_map(|(expression, a, b)| Case { expression, a, b })
}

/// The textbook kernel at some values of its parameters.
struct Oracle<'a> {
    expression: &'a Expression,
    values: Vec<f64>,
}

impl Oracle<'_> {
    fn value(&self, a: &[f64], b: &[f64]) -> f64 {
        self.expression.covariance(&mut &self.values[..], a, b, Observations::Distinct)
    }

    fn variance(&self, a: &[f64]) -> f64 {
        self.expression.covariance(&mut &self.values[..], a, a, Observations::Same)
    }

    fn noise(&self, a: &[f64]) -> f64 {
        self.variance(a) - self.value(a, a)
    }

    /// The derivatives of `quantity` with respect to the log of each parameter.
    fn derivatives(&self, quantity: impl Fn(&Self) -> f64) -> Vec<f64> {
        let moved = |index: usize, step: f64| {
            let mut values = self.values.clone();
            values[index] *= step.exp();
            quantity(&Self { values, ..*self })
        };
        (0..self.values.len()).map(|index| slope(|step| moved(index, step))).collect()
    }
}

impl Case {
    /// The kernel, its oracle, and a bound on its values to set tolerances by.
    fn parts(&self) -> (Box<dyn Kernel>, Oracle<'_>, f64) {
        let values = self.expression.parameters().iter().map(|p| p.value).collect();
        let oracle = Oracle { expression: &self.expression, values };
        let scale = self.a.iter().chain(&self.b).map(|a| oracle.variance(a)).fold(0.0, f64::max);
        (self.expression.kernel(), oracle, scale)
    }

    /// In the order of a tile.
    fn pairs(&self) -> impl Iterator<Item = (&Vec<f64>, &Vec<f64>)> {
        self.b.iter().flat_map(|b| self.a.iter().map(move |a| (a, b)))
    }
}

/// The derivative at 0, by central differences of the fourth order.
fn slope(f: impl Fn(f64) -> f64) -> f64 {
    let step = 1e-5;
    (8.0 * (f(step) - f(-step)) - (f(2.0 * step) - f(-2.0 * step))) / (12.0 * step)
}

fn matrix(points: &[Vec<f64>]) -> DMatrix<f64> {
    DMatrix::from_fn(points.len(), COLUMNS, |i, j| points[i][j])
}

/// Weights of both signs, whose magnitudes add up to at most 1.
fn weights(count: usize) -> Vec<f64> {
    (0..count).map(|i| ((i * i + 1) as f64).sin() / count as f64).collect()
}

/// What `add` adds to sums that do not start at 0.
fn added(count: usize, start: f64, add: impl FnOnce(&mut [f64])) -> Vec<f64> {
    let mut sums = vec![start; count];
    add(&mut sums);
    sums.iter().map(|sum| sum - start).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn values_and_noise_are_the_textbook_ones(case in cases(&[4], &[3])) {
        let (kernel, oracle, scale) = case.parts();
        for (a, b) in case.pairs() {
            assert_near("the value", kernel.value(a, b), oracle.value(a, b), 1e-12 * scale);
            assert_near("the noise", kernel.noise(a), oracle.noise(a), 1e-12 * scale);
        }
    }

    #[test]
    fn matrices_are_symmetric_and_positive_semi_definite(case in cases(&[12], &[1])) {
        let (kernel, _, scale) = case.parts();
        let k = DMatrix::from_fn(12, 12, |i, j| kernel.value(&case.a[i], &case.a[j]));
        assert_eq!(k, k.transpose());
        assert!(k.symmetric_eigenvalues().min() >= -1e-12 * scale);
        assert!(case.a.iter().all(|a| kernel.noise(a) >= 0.0));
    }

    #[test]
    fn gradients_are_the_differences_of_the_free_parameters(case in cases(&[2], &[2])) {
        let (kernel, oracle, scale) = case.parts();
        let parameters = case.expression.parameters();
        for (a, b) in case.pairs().chain([(&case.a[0], &case.a[0])]) {
            let all = oracle.derivatives(|oracle| oracle.value(a, b));
            let free = all.into_iter().zip(&parameters).filter(|(_, p)| !p.fixed);
            let expected = Vec::from_iter(free.map(|(derivative, _)| derivative));
            assert_all_near("the gradient", &kernel.gradient(a, b), &expected, 1e-7 * scale);
        }
    }

    #[test]
    fn tiles_of_any_size_are_their_pairs(case in cases(&[0, 1, 7, 8, 9, 33, 41, 67], &[0, 1, 2, 3])) {
        let (kernel, oracle, scale) = case.parts();
        let (a, b) = (&matrix(&case.a), &matrix(&case.b));
        let expected = Vec::from_iter(case.pairs().map(|(a, b)| oracle.value(a, b)));
        let mut tile = vec![f64::NAN; expected.len()];
        kernel.fill(a.into(), b.into(), &mut tile);
        assert_all_near("the tile", &tile, &expected, 1e-12 * scale);

        let (weights, count) = (weights(tile.len()), oracle.values.len());
        let (mut total, mut sums, mut pair) = (0.0, vec![0.0; count], vec![f64::NAN; count]);
        for ((a, b), weight) in case.pairs().zip(&weights) {
            total += weight * oracle.value(a, b);
            kernel.derivatives(a, b, &mut pair);
            sums.iter_mut().zip(&pair).for_each(|(sum, derivative)| *sum += weight * derivative);
        }
        let found = added(count, scale, |sums| {
            let found = kernel.contract(a.into(), b.into(), &weights, sums);
            assert_near("the weighted total", found, total, 1e-12 * scale);
        });
        assert_all_near("the contraction", &found, &sums, 1e-11 * scale);
    }

    #[test]
    fn diagonals_part_the_signal_from_the_noise(case in cases(&[1, 5], &[1])) {
        let (kernel, oracle, scale) = case.parts();
        let points = &matrix(&case.a);
        let mut diagonal = vec![Variance { signal: f64::NAN, noise: f64::NAN }; case.a.len()];
        kernel.fill_diagonal(points.into(), &mut diagonal);
        for (a, found) in case.a.iter().zip(diagonal) {
            let expected = [oracle.value(a, a), oracle.noise(a)];
            assert_all_near("the variance", &[found.signal, found.noise], &expected, 1e-12 * scale);
        }

        let weights = Vec::from_iter(
            weights(2 * case.a.len()).chunks(2).map(|w| Variance { signal: w[0], noise: w[1] }),
        );
        let expected = oracle.derivatives(|oracle| {
            let terms = case.a.iter().zip(&weights);
            terms.map(|(a, w)| w.signal * oracle.value(a, a) + w.noise * oracle.noise(a)).sum()
        });
        let found = added(expected.len(), scale, |sums| {
            kernel.contract_diagonal(points.into(), &weights, sums);
        });
        assert_all_near("the contraction", &found, &expected, 1e-7 * scale);
    }

    #[test]
    fn query_gradients_are_the_differences(mut case in cases(&[1, 9, 41], &[1])) {
        // Off the grid, since a rough kernel has a kink at each point.
        case.b[0].iter_mut().for_each(|coordinate| *coordinate += 0.11);
        let (kernel, oracle, scale) = case.parts();
        let weights = weights(case.a.len());
        let moved = |column: usize, step: f64| {
            let mut query = case.b[0].clone();
            query[column] += step;
            case.a.iter().zip(&weights).map(|(a, weight)| weight * oracle.value(a, &query)).sum()
        };
        let expected = Vec::from_iter((0..COLUMNS).map(|j| slope(|step| moved(j, step))));
        let found = added(COLUMNS, scale, |sums| {
            kernel.contract_query(Points::from(&matrix(&case.a)), &case.b[0], &weights, sums);
        });
        assert_all_near("the query gradient", &found, &expected, 1e-7 * scale);
    }

    #[test]
    fn theta_moves_the_free_parameters_in_the_order_written(expression in expressions(COLUMNS, 3)) {
        let (kernel, parameters) = (expression.kernel(), expression.parameters());
        let theta = Vec::from_iter(parameters.iter().filter(|p| !p.fixed).map(|p| p.value.ln()));
        assert_eq!(kernel.theta(), theta);
        assert_eq!(values(&*kernel.clone_with_theta(&theta).unwrap()), values(&*kernel));

        let doubled = Vec::from_iter(theta.iter().map(|theta| theta + 2f64.ln()));
        let expected =
            Vec::from_iter(parameters.iter().map(|p| if p.fixed { p.value } else { 2.0 * p.value }));
        let found = values(&*kernel.clone_with_theta(&doubled).unwrap());
        assert_all_relative("the values", &found, &expected, 1e-15);
    }

    #[test]
    fn the_conformance_check_passes(case in cases(&[2, 6], &[1])) {
        assert_eq!(check(&*case.expression.kernel(), &case.a), Ok(()));
    }
}
