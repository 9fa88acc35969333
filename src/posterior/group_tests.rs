//! Groups in the basis, against the same model with the groups as kernels on the dense route.

use faer::Mat;
use nalgebra::DMatrix;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::*;
use crate::data::Dataset;
use crate::kernel::{
    BasisFunctions, Constant, Extent, Group, Kernel, Matern, Periodic, Rbf, Slope, Sum, White,
    expression, fixed,
};
use crate::memory::MemoryLimit;
use crate::model::{Mean, Model};
use crate::numerics::matrix::view;
use crate::solver::{Backend, Covariance, Inducing, Route, Solver, Stage, Workspace};

/// The last column repeats twelve values. With one column, a fifth of the rows lie between them.
fn data(rows: usize, columns: usize) -> Dataset {
    let uniform = |i: usize, j: usize| (((i + 1) * (i + 3 + 7 * j)) as f64 * 0.618_034).fract();
    let x = DMatrix::from_fn(rows, columns, |i, j| match j + 1 == columns {
        true => {
            (12.0 * uniform(i, j)).floor() / 3.0 + f64::from(columns == 1) * (i % 3) as f64 / 9.0
        }
        false => 4.0 * uniform(i, j),
    });
    let y =
        |i, t| (x[(i, 0)] + t as f64).sin() + 0.3 * x[(i, columns - 1)] + 0.5 * uniform(i, 9 + t);
    Dataset::new(x.clone(), DMatrix::from_fn(rows, 2, y), None).unwrap()
}

/// Some rows, and points beside and beyond them, of which two share a level that no row has.
fn queries(data: &Dataset) -> DMatrix<f64> {
    let last = data.x.ncols() - 1;
    DMatrix::from_fn(7, last + 1, |i, j| match i {
        0..3 => data.x[(i, j)] + if j < last { 0.05 } else { 0.0 },
        3 | 5 if j == last => 1.23,
        _ => 0.77 * i as f64,
    })
}

fn groups(x: &DMatrix<f64>, variances: [f64; 4]) -> [Group; 4] {
    let columns = Vec::from_iter(0..x.ncols());
    let slopes = Vec::from_iter(columns.iter().map(|&column| Slope { column, warp: None }));
    let extents = vec![Extent::Length(0.3); x.ncols()];
    let functions = [
        BasisFunctions::slopes(x, &slopes),
        BasisFunctions::splines(x, &columns, 12),
        BasisFunctions::offsets(x, x.ncols() - 1),
        BasisFunctions::bumps(&x.rows(0, 2).into_owned(), &extents),
    ];
    std::array::from_fn(|i| Group::new(functions[i].clone(), variances[i]))
}

fn model(signal: impl Kernel, x: &DMatrix<f64>, mean: Mean) -> Model {
    let [slopes, splines, offsets, bumps] = groups(x, [0.5, 0.2, 0.05, 2.0]);
    Model::new((slopes + signal + splines + offsets + White::new(0.03) + bumps).into(), mean)
}

/// Inside a product, a group stays in K.
fn as_kernel(model: &Model) -> Model {
    let terms = expression::terms(&*model.kernel).into_iter();
    model.with_kernel(Sum::new(terms.map(|term| term.boxed() * Constant::new(fixed(1.0)))).into())
}

fn backend(solver: &Solver, data: &Dataset) -> Backend {
    Backend::new(solver, data.x.ncols(), MemoryLimit::default()).unwrap()
}

fn reference(posterior: &Posterior) -> Posterior {
    let dense = backend(&Solver::Dense, posterior.data());
    let reference =
        Posterior::of(as_kernel(&posterior.model), posterior.data().clone(), &dense).unwrap();
    assert_eq!(reference.problem.trend.groups.functions(), 0);
    reference
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!(
            (found - expected).abs() <= tolerance * (1.0 + expected.abs()),
            "{found} is not {expected}"
        );
    }
}

fn entries(matrix: &Mat<f64>) -> Vec<f64> {
    matrix.col_iter().flat_map(|column| column.iter().copied()).collect()
}

fn moments(normals: Normals) -> Vec<f64> {
    let variances = normals.variances.iter().flat_map(|v| [v.signal, v.noise]);
    entries(&normals.means).into_iter().chain(variances).collect()
}

fn evaluation(problem: &Problem, model: &Model, backend: &Backend) -> Vec<f64> {
    let found = problem.evaluate(model, backend, &mut Workspace::default()).unwrap();
    [vec![found.value], found.gradient].concat()
}

/// The likelihood and its gradient, with the groups in the basis whatever their number.
fn differentiated(posterior: &Posterior) -> Vec<f64> {
    let Posterior { model, problem, .. } = posterior;
    let factorization = posterior.factorization();
    let found =
        problem.differentiate(model, factorization.clone(), &mut Workspace::default()).unwrap();
    [vec![found.value], found.gradient].concat()
}

#[track_caller]
fn assert_predicts_as_kernel(posterior: &Posterior, tolerance: f64) {
    let x = queries(posterior.data());
    let results = |it: &Posterior| {
        let normals = it.predict(Component::Whole, (&x).into(), Covariance::Diagonal);
        [moments(normals), vec![it.log_likelihood()]].concat()
    };
    assert_close(&results(posterior), &results(&reference(posterior)), tolerance);
}

fn assert_same_as_kernel(posterior: &Posterior, tolerance: f64) {
    let (reference, x, rows) =
        (reference(posterior), queries(posterior.data()), posterior.data().len());
    let compare = |what: &str, results: &dyn Fn(&Posterior) -> Vec<f64>| {
        println!("comparing: {what}");
        assert_close(&results(posterior), &results(&reference), tolerance);
    };
    compare("gradient", &differentiated);
    compare("evaluation", &|it| evaluation(&it.problem, &it.model, &it.backend));
    compare("mean", &Posterior::mean_coefficients);
    let terms = (0..expression::terms(&*posterior.model.kernel).len()).map(Component::Term);
    for component in [Component::Whole, Component::MeanFunction].into_iter().chain(terms) {
        for wanted in [Covariance::None, Covariance::Diagonal] {
            compare("prediction", &|it| moments(it.predict(component, (&x).into(), wanted)));
        }
    }
    let joint = |it: JointNormal| [&entries(&it.means), it.covariance.as_slice()].concat();
    compare("joint", &|it| joint(it.predict_joint(&x).unwrap()));
    compare("prior", &|it| joint(it.prior(&x).unwrap()));
    compare("slopes", &|it| {
        let slopes = it.slopes(x.row(4).transpose().as_slice());
        [entries(&slopes.means), slopes.latent_variance].concat()
    });
    compare("leave one out", &|it| moments(it.leave_one_out().unwrap()));
    let levels = posterior.data().groups(Some(x.ncols() - 1));
    compare("leave levels out", &|it| moments(it.leave_groups_out(&levels).unwrap()));
    compare("rolling origin", &|it| moments(it.rolling_origin(10, rows / 4).unwrap()));
}

fn assert_updates_as_kernel(mut posterior: Posterior, tolerance: f64) {
    let (all, x) = (posterior.data().clone(), queries(posterior.data()));
    let last = Dataset::new(x.map(|x| x + 9.0), DMatrix::from_element(7, 2, 1.5), None).unwrap();
    let top = all.x.column(0).imax();
    for more in [all.select(&[top]), last.select(&[5, 6]), last.select(&[6])] {
        posterior.append(&more).unwrap();
        assert_predicts_as_kernel(&posterior, tolerance);
    }
    assert_predicts_as_kernel(
        &posterior.keeping(&Vec::from_iter(1..all.len())).unwrap(),
        tolerance,
    );
    let other = posterior.data().targets(1, 1);
    assert_predicts_as_kernel(
        &posterior.with_targets(posterior.model.clone(), other).unwrap(),
        tolerance,
    );
}

/// The sample covariance of the solver's own draws.
fn assert_draws_as_kernel(posterior: &Posterior) {
    const COUNT: usize = 20_000;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let few = queries(posterior.data());
    let x = few
        .select_rows(&Vec::from_iter((0..if few.ncols() == 1 { 210 } else { 7 }).map(|i| i % 7)));
    let draws = posterior.draws(&x, COUNT, |_| random.sample(StandardNormal)).unwrap().unwrap();
    let (errors, expected) =
        (view(&draws.1).get(..7, ..), reference(posterior).predict_joint(&few).unwrap());
    let (found, scales) =
        (errors * errors.transpose(), expected.covariance.diagonal().map(f64::sqrt));
    for (i, j) in (0..7).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let error = found[(i, j)] / COUNT as f64 - expected.covariance[(i, j)];
        assert!(error.abs() < 0.05 * scales[i] * scales[j], "{i}, {j}: {error}");
    }
}

fn posterior(signal: impl Kernel, data: Dataset, mean: Mean, solver: &Solver) -> Posterior {
    let backend = backend(solver, &data);
    Posterior::of(model(signal, &data.x, mean), data, &backend).unwrap()
}

#[test]
fn on_the_dense_route() {
    for (rows, mean) in [(30, Mean::Zero), (150, Mean::Constant), (70, Mean::Linear)] {
        let signal = Constant::new(0.7) * Matern::new(2.5, 1.0);
        let posterior = posterior(signal, data(rows, 3), mean, &Solver::Dense);
        assert_same_as_kernel(&posterior, 1e-8);
        assert_updates_as_kernel(posterior, 1e-8);
    }
}

#[test]
fn on_the_state_space_route() {
    // The longer series runs in several segments.
    let matern = Constant::new(0.7) * Matern::new(1.5, 0.05);
    let seasonal = matern.clone() * Periodic::new(3.0, 0.8);
    for (signal, rows) in [(matern.clone(), 333), (seasonal, 700)] {
        let posterior = posterior(signal, data(rows, 1), Mean::Constant, &Solver::Auto);
        assert!(matches!(posterior.factor().route(), Route::StateSpace { .. }));
        assert_same_as_kernel(&posterior, 1e-8);
        assert_updates_as_kernel(posterior, 1e-8);
    }
    assert_draws_as_kernel(&posterior(matern, data(333, 1), Mean::Constant, &Solver::Auto));
}

#[test]
fn on_the_low_rank_routes() {
    let signal = Constant::new(0.3) * Rbf::new(2.0).on_columns(&[0]);
    let sparse = Solver::Sparse(Inducing::Count(30));
    for (solver, tolerance) in [(Solver::Auto, 1e-7), (sparse, 1e-5)] {
        let mut posterior = posterior(signal.clone(), data(300, 2), Mean::Constant, &solver);
        posterior.backend = posterior.problem.adapt(&posterior.model, &posterior.backend).unwrap();
        assert!(posterior.factor().points().is_some());
        assert_same_as_kernel(&posterior, tolerance);
    }
    assert_updates_as_kernel(posterior(signal, data(300, 2), Mean::Constant, &Solver::Auto), 1e-7);
}

#[test]
fn with_neighbors_that_lose_nothing() {
    // Rows in different bins of the last column are independent, and each bin has under 20 rows.
    let data = data(120, 2);
    let signal = Constant::new(0.7) * Matern::ard(2.5, [2.0, 1e-3]);
    let posterior = posterior(signal, data, Mean::Constant, &Solver::Neighbors(20));
    assert_eq!(posterior.factor().route(), Route::Neighbors { neighbors: 20 });
    // Joint predictions by neighbours have a nugget of this size.
    assert_same_as_kernel(&posterior, 1e-6);
    assert_draws_as_kernel(&posterior);
    assert_updates_as_kernel(posterior, 1e-8);
}

#[test]
fn few_functions_take_the_paths_of_a_narrow_basis() {
    for (columns, solver) in [(1, Solver::Auto), (2, Solver::Neighbors(30))] {
        let data = data(200, columns);
        let [slopes, _, _, bumps] = groups(&data.x, [0.5; 4]);
        let signal = Matern::ard(1.5, [2.0, 1e-3][2 - columns..].to_vec());
        let model = Model::new((signal + slopes + bumps + White::new(0.03)).into(), Mean::Constant);
        let posterior = Posterior::of(model, data.clone(), &backend(&solver, &data)).unwrap();
        assert_ne!(posterior.factor().route(), Route::Dense);
        assert_predicts_as_kernel(&posterior, 1e-8);
        assert_close(&differentiated(&posterior), &differentiated(&reference(&posterior)), 1e-8);
    }
}

#[test]
fn with_nothing_else_but_noise() {
    for (columns, solver) in [(1, Solver::Auto), (2, Solver::Auto), (2, Solver::Neighbors(5))] {
        assert_same_as_kernel(
            &posterior(White::new(0.01), data(250, columns), Mean::Constant, &solver),
            1e-8,
        );
    }
}

fn assert_gradient_matches_differences(problem: &Problem, model: &Model, backend: &Backend) {
    let (theta, found) = (model.kernel.theta(), evaluation(problem, model, backend));
    for i in 0..theta.len() {
        let [below, above] = [-1e-4, 1e-4].map(|step| {
            let mut moved = theta.clone();
            moved[i] += step;
            evaluation(problem, &model.with_kernel_theta(&moved).unwrap(), backend)[0]
        });
        assert_close(&[found[1 + i]], &[(above - below) / 2e-4], 1e-5);
    }
}

#[test]
fn gradients_match_differences_on_large_data_and_with_jitter() {
    for (rows, columns, jitter) in
        [(5000, 1, 0.0), (900, 2, 1e-3), (100, 2, 1e-3), (12_000, 2, 0.0)]
    {
        let data = data(rows, columns);
        let model = model(Constant::new(0.7) * Matern::new(1.5, 0.1), &data.x, Mean::Constant);
        let limit = MemoryLimit::default();
        let backend = Backend::new(&Solver::Auto, columns, limit).unwrap().at_any_size();
        let problem = Problem::new(data, &model, limit).unwrap();
        let backend =
            problem.adapt(&model, &backend.at(Stage::Search).with_jitter(jitter)).unwrap();
        assert_gradient_matches_differences(&problem, &model, &backend);
    }
}

#[test]
fn variances_may_differ_by_twenty_orders() {
    let data = data(150, 2);
    for variances in [[1e-12; 4], [1e8; 4], [1e8, 1e-12, 1e8, 0.0]] {
        let [slopes, splines, offsets, bumps] = groups(&data.x, variances.map(|it| 0.03 * it));
        let kernel = slopes + splines + offsets + bumps + Matern::new(2.5, 1.0) + White::new(0.03);
        let model = Model::new(kernel.into(), Mean::Constant);
        let posterior =
            Posterior::of(model, data.clone(), &backend(&Solver::Dense, &data)).unwrap();
        assert_eq!(posterior.jitter(), 0.0);
        assert_predicts_as_kernel(&posterior, 1e-5);
        assert_close(&differentiated(&posterior), &differentiated(&reference(&posterior)), 1e-4);
    }
}

#[test]
fn exact_data_get_jitter_only_where_they_need_it() {
    let mut data = data(400, 2);
    data.y = DMatrix::from_fn(400, 1, |i, _| data.x[(i, 0)] + data.x[(i, 1)].powi(2));
    for (noise, needs_jitter) in [(1e-10, false), (1e-16, true), (0.0, true)] {
        let kernel = Sum::new(groups(&data.x, [1.0; 4])) + White::new(noise);
        let model = Model::new(kernel.into(), Mean::Constant);
        let posterior = Posterior::of(model, data.clone(), &backend(&Solver::Auto, &data)).unwrap();
        assert_eq!(posterior.jitter() > 0.0, needs_jitter, "{noise}: {}", posterior.jitter());
        assert_close(&entries(&posterior.leave_one_out().unwrap().means), data.y.as_slice(), 1e-3);
    }
}

#[test]
fn a_problem_serves_a_kernel_with_other_groups() {
    let posterior = posterior(Matern::new(2.5, 1.0), data(60, 2), Mean::Constant, &Solver::Dense);
    let [_, splines, ..] = groups(&posterior.data().x, [1.0; 4]);
    let other = posterior.model.with_kernel((splines + White::new(0.1)).into());
    let of = |model: &Model| evaluation(&posterior.problem, model, &posterior.backend);
    assert_close(&of(&other), &of(&as_kernel(&other)), 1e-10);
}

#[test]
fn the_cost_and_the_memory_count_the_functions() {
    let data = data(5000, 1);
    let (model, backend) =
        (model(Matern::new(2.5, 1.0), &data.x, Mean::Constant), backend(&Solver::Auto, &data));
    assert!(Problem::new(data.clone(), &model, MemoryLimit(1 << 20)).is_err());
    let problem = Problem::new(data, &model, backend.limit).unwrap();
    let without = backend.cost(&*model.kernel_without_groups(), &problem.data.x).flops;
    assert!((without..50.0 * without).contains(&problem.cost(&model, &backend).flops));
}

#[test]
fn a_fitted_model_draws_functions_and_is_saved() {
    let data = data(80, 2);
    let kernel = model(Constant::new(0.7) * Matern::new(2.5, 1.0), &data.x, Mean::Constant).kernel;
    let y = data.y.column(0).into_owned();
    let gp =
        crate::GaussianProcessRegressor::builder(kernel).restarts(0).fit(&*data.x, &y).unwrap();
    assert!(gp.hyperparameter("Splines.variance").is_ok());
    assert!(gp.report().to_string().contains("Splines"));
    let x = queries(&data);
    let (expected, point) = (gp.predict(&x).unwrap(), [x[(3, 0)], x[(3, 1)]]);
    let errors = (0..400)
        .map(|seed| gp.draw_function(seed).unwrap().value(&point).unwrap() - expected.mean()[3]);
    let variance = errors.map(|error| error * error).sum::<f64>() / 400.0;
    assert!((variance / expected.latent_variance()[3] - 1.0).abs() < 0.25);
    #[cfg(feature = "serde")]
    {
        let loaded: crate::GaussianProcessRegressor =
            serde_json::from_str(&serde_json::to_string(&gp).unwrap()).unwrap();
        assert_eq!(loaded.predict(&x).unwrap().mean(), expected.mean());
    }
}
