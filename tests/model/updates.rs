//! Adding and removing observations, and fitting again.

use gaussian_process::kernel::{Rbf, White};
use gaussian_process::nalgebra::DVector;
use gaussian_process::report::Finding;
use gaussian_process::{Error, GaussianProcessRegressor, Inducing, Mean, Solver};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::cases::{Case, WAYS, builder, cases, inputs, smooth_kernel, targets};
use crate::compare::assert_close;
use crate::textbook::Textbook;

/// A model, and the rows of a larger pool that it should hold.
struct Changing {
    gp: GaussianProcessRegressor,
    pool: Textbook,
    rows: Vec<usize>,
    next: usize,
}

impl Changing {
    fn new(case: &Case) -> Self {
        let (x, next) = (inputs(0..2500, case.gp.x().ncols()), case.gp.x().nrows());
        let known = case.textbook.known_noise.as_ref();
        let pool = Textbook {
            y: targets(&x, case.gp.y().ncols()),
            known_noise: known.map(|known| DVector::from_fn(x.nrows(), |i, _| known[i % next])),
            x,
            ..case.textbook.clone()
        };
        Self { gp: case.gp.clone(), pool, rows: (0..next).collect(), next }
    }

    fn add(&mut self, count: usize) {
        let rows = Vec::from_iter(self.next..self.next + count);
        let Textbook { x, y, known_noise, .. } = self.pool.on_rows(&rows);
        match known_noise {
            Some(noise) => self.gp.add_observations_with_noise(&x, &y, &noise).unwrap(),
            None => self.gp.add_observations(&x, &y).unwrap(),
        }
        self.rows.extend(rows);
        self.next += count;
    }

    fn remove(&mut self, positions: &[usize]) {
        self.gp.remove_observations(positions).unwrap();
        let kept = (0..self.rows.len()).filter(|position| !positions.contains(position));
        self.rows = kept.map(|position| self.rows[position]).collect();
    }

    /// Inducing points that the library chose move with the data.
    fn textbook(&self) -> Textbook {
        Textbook { inducing: self.gp.inducing_points().cloned(), ..self.pool.on_rows(&self.rows) }
    }

    #[track_caller]
    fn assert_is_fresh(&self, case: &Case) {
        let model = self.textbook();
        assert_eq!((self.gp.x(), self.gp.y()), (&model.x, &model.y));
        case.way.assert_taken_by(&self.gp);
        let points = model.inducing.clone().map(Inducing::Points);
        let solver = points.map_or(case.way.solver(model.x.ncols()), Solver::Sparse);
        let fresh = builder(&model, solver).condition(&model.x, &model.y).unwrap();
        let [found, expected] = [&self.gp, &fresh].map(|gp| {
            let mut answers = vec![gp.log_marginal_likelihood()];
            for prediction in [gp.predict(&case.queries()), gp.leave_one_out()].map(Result::unwrap)
            {
                answers.extend(prediction.means().iter().chain(prediction.observation_variance()));
            }
            answers
        });
        assert_close(&found, &expected, 1e-8, &case.name);
    }
}

#[test]
fn each_kind_of_update_equals_a_fresh_model() {
    for case in cases() {
        let mut model = Changing::new(case);
        for count in [1, 30] {
            model.add(count);
            model.assert_is_fresh(case);
        }
        let last = model.rows.len() - 1;
        for positions in [&[last][..], &[0], &[9, 4, 9], &[1, 3, 5, 7, 11, 13, 17, 19, 23, 29]] {
            model.remove(positions);
            model.assert_is_fresh(case);
        }
    }
}

#[test]
fn a_thousand_mixed_updates_equal_a_fresh_model() {
    // This stride meets every route and every mean.
    for case in cases().iter().step_by(9) {
        let (mut model, mut random) = (Changing::new(case), Xoshiro256PlusPlus::seed_from_u64(1));
        let fewest = model.rows.len() + 2;
        for _ in 0..1000 {
            let (count, rows) = (random.random_range(1..=2), model.rows.len());
            if rows <= fewest || random.random_bool(0.48) {
                model.add(count);
            } else {
                model.remove(&Vec::from_iter((0..count).map(|_| random.random_range(0..rows))));
            }
        }
        model.assert_is_fresh(case);
    }
}

#[test]
fn rows_far_from_the_others_are_added_exactly() {
    for case in cases().iter().filter(|case| case.textbook.known_noise.is_none()) {
        let mut model = Changing::new(case);
        model.pool.x.row_mut(model.next).fill(40.0);
        model.add(2);
        let expected = model.textbook().solve().posterior(&case.queries());
        expected.assert_is(
            &model.gp.predict(&case.queries()).unwrap(),
            case.tolerance(),
            &case.name,
        );
    }
}

#[test]
fn a_mean_gains_its_slope_once_a_column_varies() {
    let builder = || GaussianProcessRegressor::builder(smooth_kernel()).mean(Mean::Linear);
    let (x, y) = ([[0.0, 1.0], [1.0, 1.0], [2.0, 1.0], [1.0, 3.0]], [0.2, 0.5, 0.4, 3.0]);
    let mut gp = builder().condition(&x[..3], &y[..3]).unwrap();
    gp.add_observations(&x[3..], &y[3..]).unwrap();
    let [found, expected] =
        [gp, builder().condition(&x, &y).unwrap()].map(|gp| gp.predict(&[[5.0, 9.0]]).unwrap());
    assert_close(found.mean(), expected.mean(), 1e-10, "mean");
    assert_close(found.latent_variance(), expected.latent_variance(), 1e-10, "variance");
}

/// Asserts that `update` fails without a trace, even in a later update, and returns its error.
#[track_caller]
fn refusal(
    gp: &GaussianProcessRegressor,
    update: impl FnOnce(&mut GaussianProcessRegressor) -> Result<(), Error>,
) -> Error {
    let mut tried = gp.clone();
    let error = update(&mut tried).unwrap_err();
    let [found, expected] = [tried, gp.clone()].map(|mut gp| {
        let before = (gp.x().clone(), gp.predict(&[0.3, 8.0]), gp.report());
        gp.add_observations_with_noise(&[0.77], &[1.0], &[0.1]).unwrap();
        (before, gp.predict(&[0.3, 8.0]), gp.log_marginal_likelihood())
    });
    assert_eq!(found, expected);
    error
}

#[test]
fn a_failed_update_leaves_the_model_as_it_was() {
    let x = inputs(0..210, 1);
    for way in WAYS {
        let builder = GaussianProcessRegressor::builder(smooth_kernel()).mean(Mean::Linear);
        let gp = builder.solver(way.solver(1)).condition(&x, &targets(&x, 1)).unwrap();
        let add = |x: f64, y: f64| refusal(&gp, |gp| gp.add_observations(&[x], &[y]));
        assert!(matches!(add(f64::NAN, 1.0), Error::NotFinite { array: "x", .. }));
        assert!(matches!(add(1.0, 1e300), Error::NotComputable { .. }));
        let wide = refusal(&gp, |gp| gp.add_observations(&[[1.0, 2.0]], &[1.0]));
        assert!(matches!(wide, Error::SizeMismatch { expected: 1, found: 2, .. }));
        let negative = refusal(&gp, |gp| gp.add_observations_with_noise(&[1.0], &[1.0], &[-1.0]));
        assert!(matches!(negative, Error::NegativeVariance { .. }));
        let stray = refusal(&gp, |gp| gp.add_observations_with_noise(&[0.0; 0], &[0.0; 0], &[1.0]));
        assert!(matches!(stray, Error::SizeMismatch { expected: 0, found: 1, .. }));
        let remove = |rows| refusal(&gp, |gp| gp.remove_observations(&Vec::from_iter(rows)));
        assert!(matches!(remove(209..211), Error::OutOfRange { index: 210, .. }));
        assert!(matches!(remove(0..210), Error::Empty { .. }));
        assert_eq!(remove(1..210), Error::TooFewRows { rows: 1, terms: 2 });
    }
    let (x, builder) = ([0.0, 1.0], || GaussianProcessRegressor::builder(Rbf::new(1.0)));
    let exact = builder().condition(&x, &x).unwrap();
    let error = refusal(&exact, |gp| gp.add_observations(&[1.0], &[5.0]));
    assert_eq!(error, Error::Contradiction { first: 1, second: 2 });
    let known = builder().known_noise(&[0.1, 0.2]).condition(&x, &x).unwrap();
    assert_eq!(refusal(&known, |gp| gp.add_observations(&[2.0], &[5.0])), Error::MissingNoise);
}

#[test]
fn jitter_comes_and_goes_with_the_row_that_needs_it() {
    let x = [0.0, 1.0, 2.0];
    let fresh = GaussianProcessRegressor::builder(Rbf::new(1.0)).condition(&x, &x).unwrap();
    let mut gp = fresh.clone();
    gp.add_observations(&[1.0], &[1.0]).unwrap();
    assert!(gp.jitter() > 0.0);
    gp.remove_observations(&[3]).unwrap();
    assert_eq!(gp.jitter(), 0.0);
    assert_eq!(gp.log_marginal_likelihood(), fresh.log_marginal_likelihood());
}

#[test]
fn a_refit_starts_from_the_present_values_and_reaches_the_new_optimum() {
    let (x, more) = (inputs(0..210, 1), inputs(210..260, 1));
    for way in WAYS {
        let builder = || {
            GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(1.0)).solver(way.solver(1))
        };
        let mut gp = builder().restarts(1).fit(&x, &targets(&x, 1)).unwrap();
        gp.add_observations(&more, &targets(&more, 1).add_scalar(0.3)).unwrap();
        assert!(gp.report().findings.contains(&Finding::DataChanged));
        let before = Vec::from_iter(gp.kernel().hyperparameters().iter().map(|p| p.value()));
        gp.refit().unwrap();
        assert_eq!(gp.runs()[0].trajectory().evaluations()[0].values(), before);
        assert!(!gp.report().findings.contains(&Finding::DataChanged));
        let points = gp.inducing_points().cloned().map(Inducing::Points);
        let fresh = builder().solver(points.map_or(way.solver(1), Solver::Sparse));
        let fresh = fresh.fit(gp.x(), gp.y()).unwrap().log_marginal_likelihood();
        assert_close([&gp.log_marginal_likelihood()], [&fresh], 1e-6, &format!("{way:?}"));
        assert_eq!(gp.to_builder().fit(&x, &targets(&x, 1)).unwrap().runs().len(), 2);
    }
}

#[test]
fn a_default_model_of_one_or_two_points_grows_into_a_good_one() {
    for (first, rows) in [(1, 15), (2, 15), (1, 60), (2, 60)] {
        for (x_unit, y_unit) in [(1.0, 1.0), (1e6, 1e-6), (1e-6, 1e6)] {
            let x = inputs(0..rows, 2);
            let (y, x) = (targets(&x, 1) * y_unit, x * x_unit);
            let mut gp =
                GaussianProcessRegressor::fit(&x.rows(0, first), &y.rows(0, first)).unwrap();
            gp.add_observations(&x.rows_range(first..), &y.rows_range(first..)).unwrap();
            gp.refit().unwrap();
            let fresh = GaussianProcessRegressor::fit(&x, &y).unwrap();
            let loss = fresh.log_marginal_likelihood() - gp.log_marginal_likelihood();
            assert!(loss.abs() < 0.1, "from {first} rows: {gp:?} against {fresh:?}");
        }
    }
}
