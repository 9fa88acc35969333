//! Columns of labels, whose numbers mean nothing.

use gaussian_process::Solver;
use gaussian_process::kernel::{Categorical, Constant, Coregion, Kernel, Matern, Product, White};
use gaussian_process::nalgebra::{DMatrix, DVector};

use crate::{Data, both, builder, observe, rmse, surface, uniform};

/// Two columns of numbers, and then one of labels for each count of levels.
fn labelled(rows: usize, levels: &[usize], seed: u64) -> DMatrix<f64> {
    uniform(rows, 2 + levels.len(), seed)
        .map_with_location(|_, j, v| if j < 2 { v } else { (v * levels[j - 2] as f64).floor() })
}

/// The Matérn kernel of the two columns of numbers.
fn of_numbers(length: f64, columns: usize) -> Matern {
    Matern::ard(1.5, (0..columns).map(|j| if j < 2 { length } else { 1e200 }))
}

fn offsets(column: usize, variance: f64) -> Product {
    Constant::new(variance) * Categorical::new(column).with_length_scale(1e-3)
}

/// The sum of an effect without pattern for each of a row's levels.
fn effects(x: &DMatrix<f64>) -> DVector<f64> {
    let of_level = |i, j: usize| (j as f64 * (1.0 + x[(i, j)]).powi(2)).sin();
    DVector::from_fn(x.nrows(), |i, _| (2..x.ncols()).map(|j| of_level(i, j)).sum())
}

/// The error of the predictions with 30 neighbours, as a multiple of the dense model's.
fn relative_error(
    kernel: &dyn Kernel,
    x: DMatrix<f64>,
    queries: &DMatrix<f64>,
    truth: impl Fn(&DMatrix<f64>) -> DVector<f64>,
) -> f64 {
    let Data { x, y } = observe(x);
    let data = Data { y: y - surface(&x) + truth(&x), x };
    let [near, dense] =
        both(kernel, 30, &data).map(|gp| rmse(&gp.predict_mean(queries).unwrap(), &truth(queries)));
    near / dense
}

#[test]
fn the_numbers_of_the_levels_do_not_matter() {
    let alike = |column| Categorical::new(column).with_length_scale(1.5);
    let outputs = |numbers: [f64; 3]| Coregion::new(2, &numbers.map(|number| (number, 1.0)));
    let renumber = |label: f64| (7.0 * label + 3.0) % 101.0 - 50.0;
    let kernels = |number: &dyn Fn(f64) -> f64| -> [Box<dyn Kernel>; 3] {
        let numbers = || Matern::new(1.5, 0.3).on_columns(&[0, 1]);
        [
            (numbers() * alike(2) * alike(3) + White::new(0.01)).into(),
            (of_numbers(0.3, 4) * alike(2) + offsets(3, 0.5) + White::new(0.01)).into(),
            (numbers() * outputs([0.0, 1.0, 2.0].map(number)) + White::new(0.01)).into(),
        ]
    };
    let Data { x, y } = observe(labelled(900, &[3, 40], 0));
    let queries = labelled(30, &[3, 50], 1);
    let answers = |kernel: &dyn Kernel, number: &dyn Fn(f64) -> f64| {
        let [x, queries] = [&x, &queries]
            .map(|x| x.map_with_location(|_, j, v| if j < 2 { v } else { number(v) }));
        let gp = builder(kernel, Solver::Neighbors(12)).condition(&x, &y).unwrap();
        (gp.log_marginal_likelihood(), gp.predict(&queries).unwrap())
    };
    for (first, second) in kernels(&|label| label).iter().zip(kernels(&renumber)) {
        assert!(answers(&**first, &|label| label) == answers(&*second, &renumber), "{first}");
    }
}

#[test]
fn every_unseen_level_has_nearly_the_dense_prediction() {
    let kernel = Matern::new(1.5, 0.3).on_columns(&[0, 1]) * Categorical::new(2) + White::new(0.01);
    let [near, dense] = both(&kernel, 30, &observe(labelled(1500, &[5], 0)));
    let at = |level: f64| uniform(50, 2, 1).insert_column(2, level);
    let [found, other] = [99.0, -1.0].map(|level| near.predict_mean(&at(level)).unwrap());
    assert_eq!(found, other);
    assert!(rmse(&found, &dense.predict_mean(&at(99.0)).unwrap()) < 0.02);
}

#[test]
fn pupils_within_schools() {
    let nested = |rows, seed| {
        let mut x = labelled(rows, &[700, 1], seed);
        (0..rows).for_each(|i| x[(i, 3)] = x[(i, 2)] % 25.0);
        x
    };
    let kernel = Constant::new(0.3) * of_numbers(2.0, 4)
        + offsets(2, 0.5)
        + offsets(3, 0.5)
        + White::new(0.01);
    let truth = |x: &DMatrix<f64>| effects(x) + x.column(0);
    let ratio = relative_error(&kernel, nested(2000, 0), &nested(200, 1), truth);
    assert!(ratio < 1.02, "{ratio}");
}

#[test]
fn weak_offsets_of_levels_that_lie_all_over_a_map() {
    let kernel = of_numbers(0.3, 3) + offsets(2, 0.05) + White::new(0.01);
    let truth = |x: &DMatrix<f64>| surface(x) + 0.3 * effects(x);
    let ratio =
        relative_error(&kernel, labelled(2000, &[150], 0), &labelled(200, &[150], 1), truth);
    // The dense model also knows the offsets of the nearest rows, which here act as noise.
    assert!(ratio < 1.25, "{ratio}");
}

#[test]
fn ten_columns_of_labels_of_which_two_matter() {
    let levels = [4, 3, 2, 5, 8, 2, 3, 20, 6, 2];
    let alike = |j| Categorical::new(j).with_length_scale(if j < 4 { 1.0 } else { 30.0 }).boxed();
    let kernel = of_numbers(0.3, 12) * Product::new((2..12).map(alike)) + White::new(0.01);
    let truth = |x: &DMatrix<f64>| surface(x).component_mul(&effects(&x.columns(0, 4).into()));
    let ratio =
        relative_error(&kernel, labelled(2000, &levels, 0), &labelled(200, &levels, 1), truth);
    assert!(ratio < 1.05, "{ratio}");
}
