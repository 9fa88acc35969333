//! Likelihoods, predictions, optima and standard errors that were computed elsewhere.

use gaussian_process::kernel::{
    Constant, Kernel, LogDensity, Matern, Periodic, Prior, RationalQuadratic, Rbf, White, fixed,
    free,
};
use gaussian_process::report::PriorUse;
use gaussian_process::{Builder, GaussianProcessRegressor};
use serde_json::Value;

use crate::common::{
    assert_all_near, assert_all_relative, assert_near, number, numbers, reference, rows, values,
};
use crate::data::{long_sine, map, zero_mean};

fn kernel(name: &str) -> Box<dyn Kernel> {
    let shape: Box<dyn Kernel> = match name {
        "rbf" => Rbf::new(1.0).into(),
        "matern" => Matern::new(1.5, 1.0).into(),
        "matern_ard" => Matern::ard(2.5, [1.0, 1.0]).into(),
        "rational_quadratic" => RationalQuadratic::new(1.0, 1.0).into(),
        "periodic" => Periodic::new(1.0, 3.0).into(),
        "priors" => return kernel_with_priors(),
        _ => panic!("no kernel for {name}"),
    };
    (Constant::new(1.0) * shape + White::new(0.1)).into()
}

fn kernel_with_priors() -> Box<dyn Kernel> {
    let logistic = Prior::custom("logistic", |theta| LogDensity {
        value: theta - 2.0 * theta.exp().ln_1p(),
        slope: -(theta / 2.0).tanh(),
    });
    let signal = Constant::new(free(1.0).with_prior(Prior::log_normal(3.0, 0.5)))
        * Rbf::new(free(1.0).with_prior(Prior::gamma(8.0, 10.0)));
    (signal + White::new(free(0.1).with_prior(logistic))).into()
}

fn for_each_model(test: impl Fn(&str, Builder<'_>, &Value)) {
    for (name, record) in reference("models").as_object().unwrap() {
        test(name, zero_mean(kernel(name)), record);
    }
}

fn fit(builder: Builder<'_>, record: &Value) -> GaussianProcessRegressor {
    builder.restarts(0).fit(&rows(&record["x"]), &numbers(&record["y"])).unwrap()
}

#[test]
fn likelihoods_gradients_and_predictions_agree_with_scikit_learn() {
    for_each_model(|name, builder, record| {
        let gp = builder.condition(&rows(&record["x"]), &numbers(&record["y"])).unwrap();
        let (likelihood, gradient) = gp.log_marginal_likelihood_at(&gp.kernel().theta()).unwrap();
        for found in [likelihood, gp.log_marginal_likelihood()] {
            assert_near(name, found, number(&record["likelihood"]), 1e-10);
        }
        assert_all_near(name, &gradient, &numbers(&record["gradient"]), 1e-9);
        let p = gp.predict(&rows(&record["queries"])).unwrap();
        let observed = numbers(&record["observation_variance"]);
        assert_all_near(name, p.mean().as_slice(), &numbers(&record["mean"]), 1e-11);
        assert_all_near(name, p.observation_variance().as_slice(), &observed, 1e-11);
        assert_all_near(name, p.latent_variance().as_slice(), &map(&observed, |v| v - 0.1), 1e-11);
    });
}

#[test]
fn optima_agree_with_a_search_without_gradients() {
    for_each_model(|name, builder, record| {
        let (gp, optimum) = (fit(builder, record), &record["optimum"]);
        assert_all_relative(name, &values(gp.kernel()), &numbers(&optimum["values"]), 1e-3);
        let log_priors = map(&gp.kernel().hyperparameters(), |p| {
            p.prior().map_or(0.0, |prior| prior.log_density(p.value().ln()).value)
        });
        let height = gp.log_marginal_likelihood() + log_priors.iter().sum::<f64>();
        assert_near(name, height, number(&optimum["height"]), 1e-6);
        let priors = if name == "priors" { PriorUse::Given } else { PriorUse::None };
        assert_eq!(gp.report().search.unwrap().priors, priors);
    });
}

#[test]
fn standard_errors_agree_with_second_differences_of_the_objective() {
    for_each_model(|name, builder, record| {
        let report = fit(builder, record).report();
        let errors = map(&report.hyperparameters, |p| p.standard_error.unwrap_or(f64::NAN));
        assert_all_relative(name, &errors, &numbers(&record["optimum"]["errors"]), 2e-3);
    });
}

#[test]
fn the_noisy_sine() {
    let (x, y) = long_sine();
    let gp = zero_mean(Rbf::new(1.0) + White::new(1.0)).fit(&x, &y).unwrap();
    let (start, gradient) = gp.log_marginal_likelihood_at(&[0.0, 0.0]).unwrap();
    assert_near("the likelihood at the start", start, -104.10333093017, 1e-10);
    assert_all_near("the gradient at the start", &gradient, &[5.40963352, -45.41804716], 1e-8);
    assert_all_relative("the optimum", &values(gp.kernel()), &[1.97996, 0.0050755], 1e-4);
    assert_near("the likelihood", gp.log_marginal_likelihood(), 95.681730795, 1e-7);
}

#[test]
fn one_observation() {
    let gp = zero_mean(Rbf::new(1.0) + White::new(0.25)).condition(&[2.0], &[3.0]).unwrap();
    let p = gp.predict_one(&[3.0]).unwrap();
    let found = [p.mean(), p.latent_variance(), gp.log_marginal_likelihood()];
    assert_all_near("the model", &found, &[1.45567358331, 0.70569644706, -4.63051030886], 1e-11);
}

#[test]
fn mauna_loa() {
    let text = include_str!("../../examples/data/mauna_loa.csv");
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let months = Vec::from_iter(reader.deserialize::<(f64, f64, f64)>().map(Result::unwrap));
    let mean = months.iter().map(|(_, _, co2)| co2).sum::<f64>() / months.len() as f64;
    let x = map(&months, |(year, month, _)| year + (month - 1.0) / 12.0);
    let y = map(&months, |(_, _, co2)| co2 - mean);
    let kernel = Constant::new(2500.0) * Rbf::new(50.0)
        + Constant::new(4.0) * Rbf::new(100.0) * Periodic::new(1.0, fixed(1.0))
        + Constant::new(0.25) * RationalQuadratic::new(1.0, 1.0)
        + Constant::new(0.01) * Rbf::new(0.1)
        + White::new(0.01);
    let gp = zero_mean(kernel).restarts(0).fit(&x, &y).unwrap();
    let start = gp.trajectory().evaluations()[0].log_marginal_likelihood();
    assert_near("the likelihood at the start", start, -380.27643, 1e-5);
    assert!(gp.log_marginal_likelihood() >= -115.06, "{}", gp.trajectory());
}
