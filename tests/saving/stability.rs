//! Whatever saves, loads and predicts the same, even if a parser changes the last digits.

use gaussian_process::kernel::{Constant, Kernel, Linear, Rbf, White};
use gaussian_process::nalgebra::{DVector, dvector};
use gaussian_process::{Error, GaussianProcessRegressor, Inducing, Mean, Solver};
use serde_json::{Value, json};

use crate::compare::assert_close;
use crate::format::Format;

fn grid(rows: std::ops::Range<u32>, step: f64) -> Vec<f64> {
    rows.map(|i| f64::from(i) * step).collect()
}

fn sines(x: &[f64]) -> Vec<f64> {
    x.iter().map(|x| x.sin()).collect()
}

/// The model after a parser that gets the last digit of long numbers wrong, now up and now down.
fn misread(gp: &GaussianProcessRegressor) -> GaussianProcessRegressor {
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
    let mut file = json!(gp);
    nudge(&mut file);
    serde_json::from_value(file).unwrap()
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
