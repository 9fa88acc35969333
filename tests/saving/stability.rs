//! Whatever saves, loads and predicts the same, even if a parser changes the last digits.

use gaussian_process::kernel::{Categorical, Constant, Coregion, Kernel, Linear, Rbf, White};
use gaussian_process::nalgebra::{DMatrix, DVector, dvector};
use gaussian_process::{Error, GaussianProcessRegressor, Inducing, Mean, Solver};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::compare::assert_close;
use crate::format::Format;

fn grid(rows: std::ops::Range<u32>, step: f64) -> Vec<f64> {
    rows.map(|i| f64::from(i) * step).collect()
}

fn sines(x: &[f64]) -> Vec<f64> {
    x.iter().map(|x| x.sin()).collect()
}

/// The value after a parser that gets the last digit of long numbers wrong, now up and now down.
fn misread<T: Serialize + DeserializeOwned>(saved: &T) -> T {
    fn nudge(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(nudge),
            Value::Object(fields) => fields.values_mut().for_each(nudge),
            Value::Number(number) if number.is_f64() && number.to_string().len() > 15 => {
                let x = number.as_f64().unwrap();
                *value = json!(if x.to_bits() % 3 == 0 { x.next_up() } else { x.next_down() });
            }
            _ => {}
        }
    }
    let mut file = json!(saved);
    nudge(&mut file);
    serde_json::from_value(file).unwrap()
}

/// Labels with many digits. The last two differ only in the last of them.
const LABELS: [f64; 4] = [1.0 / 11.0, 2.0 / 11.0, 0.3, 0.1 + 0.2];

fn labelled_rows() -> Vec<[f64; 2]> {
    (0..24).map(|i| [f64::from(i) / 8.0, LABELS[i as usize % 4]]).collect()
}

fn kernel_of_labels() -> Box<dyn Kernel> {
    let weights = Coregion::new(1, &LABELS.map(|label| (label, 1.0)));
    let levels = Categorical::new(1).with_length_scale(0.5).with_levels(&LABELS);
    (Rbf::new(1.0).on_columns(&[0]) * weights * levels + White::new(0.01)).into()
}

#[test]
fn a_model_still_knows_its_labels() {
    let x = labelled_rows();
    let y = Vec::from_iter((0..24).map(|i| x[i][0].sin() + (i % 4) as f64));
    let automatic = || GaussianProcessRegressor::automatic().restarts(0);
    let own = || GaussianProcessRegressor::builder(kernel_of_labels()).max_evaluations(3);
    let points = Inducing::Points(DMatrix::from_fn(8, 2, |i, j| x[3 * i][j]));
    for (name, builder) in [
        ("levels", automatic().categorical(&[1])),
        ("outputs", automatic().outputs(1)),
        ("listed labels", own()),
        ("given points", own().solver(Solver::Sparse(points))),
        ("chosen points", own().solver(Solver::Sparse(Inducing::Count(8)))),
    ] {
        let gp = builder.fit(&x, &y).unwrap();
        let loaded = misread(&gp);
        let [after, before] = [&loaded, &gp].map(|gp| gp.predict(&x).unwrap());
        assert_close(after.mean(), before.mean(), 1e-5, name);
        assert_close(after.latent_variance(), before.latent_variance(), 1e-5, name);
        assert_eq!(loaded.inducing_points(), gp.inducing_points(), "{name}");
    }
}

#[test]
fn a_kernel_still_knows_its_labels() {
    let (kernel, x) = (kernel_of_labels(), labelled_rows());
    let [after, before] = [misread(&kernel), kernel]
        .map(|kernel| Vec::from_iter(x.iter().map(|row| kernel.value(row, &x[1]))));
    assert_close(&after, &before, 1e-12, "the kernel");
}

#[test]
fn an_update_that_makes_the_matrix_singular_still_loads() {
    for (kernel, added) in [(Linear::new(1.0).boxed(), 1003.0), (Rbf::new(100.0).into(), 4.0)] {
        let builder = GaussianProcessRegressor::builder(kernel);
        let x = grid(0..4, 1.0);
        let mut gp = builder.mean(Mean::Linear).condition(&x, &sines(&x)).unwrap();
        gp.add_observations(&[added], &sines(&[added])).unwrap();
        let loaded: GaussianProcessRegressor = Format::Postcard.round_trip(&gp);
        let [before, after] = [gp, loaded].map(|gp| gp.predict_one(&[3.5]).unwrap());
        assert!(before.latent_std() > 0.0);
        let change = (after.mean() - before.mean()).abs();
        assert!(change <= 2.0 * before.latent_std() && change < 1e-3, "{before:?} {after:?}");
    }
}

#[test]
fn an_update_past_the_memory_limit_is_refused_and_the_model_still_loads() {
    for solver in [Solver::Auto, Solver::Sparse(Inducing::Count(10))] {
        let batch = |k: u32| {
            Vec::from_iter(grid(500 * k..500 * (k + 1), 0.618_034).iter().map(|x| x % 5.0))
        };
        let builder = GaussianProcessRegressor::builder(Rbf::new(2.0) + White::new(0.01));
        let builder = builder.solver(solver).memory_limit(1 << 20);
        let mut gp = builder.condition(&batch(0), &sines(&batch(0))).unwrap();
        let refusal = (1..33).find_map(|k| gp.add_observations(&batch(k), &sines(&batch(k))).err());
        assert!(matches!(
            refusal,
            Some(Error::ModelTooLarge { .. } | Error::RequestTooLarge { .. })
        ));
        assert!(gp.x().nrows() >= 14_000 && gp.x().nrows() == gp.y().nrows());
        let loaded: GaussianProcessRegressor = Format::Postcard.round_trip(&gp);
        let [after, before] = [loaded, gp].map(|gp| gp.predict_mean(&[0.3, 4.1]).unwrap());
        assert_close(&after, &before, 1e-7, "the means");
    }
}

#[test]
fn a_model_without_noise_keeps_a_margin_above_rounding() {
    for rows in 10..24 {
        let (x, queries) = (grid(0..rows, 6.0 / f64::from(rows)), grid(0..90, 0.1));
        let builder = GaussianProcessRegressor::builder(Constant::new(1.0) * Rbf::new(1.0));
        let gp = builder.fit(&x, &sines(&x)).unwrap();
        let loaded = misread(&gp);
        assert!((loaded.log_marginal_likelihood() - gp.log_marginal_likelihood()).abs() < 0.02);
        let [before, after] = [gp, loaded].map(|gp| gp.predict(&queries).unwrap());
        for (i, deviation) in before.latent_std().iter().enumerate() {
            assert!(
                (after.mean()[i] - before.mean()[i]).abs() < 0.1 * deviation,
                "{rows} rows, query {i}"
            );
            assert!(
                (queries[i].sin() - before.mean()[i]).abs() < 4.0 * deviation,
                "{rows} rows, query {i}"
            );
        }
    }
}

#[test]
fn seeded_draws_do_not_depend_on_the_numerical_rank() {
    let (x, queries) = (grid(0..20, 0.31), grid(0..60, 0.11));
    for length in grid(30..130, 0.017) {
        let builder = GaussianProcessRegressor::builder(Rbf::new(length) + White::new(0.01));
        let gp = builder.condition(&x, &sines(&x)).unwrap();
        let least = gp.predict(&queries).unwrap().latent_std().min();
        let [after, before] =
            [misread(&gp), gp].map(|gp| gp.predict_joint(&queries).unwrap().draws(3, 7).unwrap());
        assert!((after - before).amax() < 1e-3 * least, "{length}");
    }
}

#[test]
fn returned_vectors_can_be_saved_too() {
    let gp =
        GaussianProcessRegressor::fit(&dvector![0.0, 1.0, 2.0], &dvector![0.3, 0.5, 0.4]).unwrap();
    let mean = gp.predict_mean(&[0.5, 1.5]).unwrap();
    assert_eq!(Format::Json.round_trip::<DVector<f64>>(&mean), mean);
}
