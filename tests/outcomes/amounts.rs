//! Censored values, and amounts that are often 0.

use gaussian_process::{Censored, GaussianProcessRegressor, Transform};

use crate::common::{assert_mentions, assert_near};
use crate::data::{Random, chosen, mean, noise_deviation};
use crate::normal_below;

#[test]
fn censored_values_tell_of_the_uncensored_function() {
    let table =
        Random::new(0).table(300, 1, |x, random| 3.0 * (6.0 * x[0]).sin() + random.normal());
    let limits = |y: f64| match y {
        ..-2.0 => [f64::NEG_INFINITY, -2.0],
        2.0.. => [2.0, f64::INFINITY],
        0.0..1.0 => [0.0, 1.0],
        _ => [y, y],
    };
    let [lower, upper] = [0, 1].map(|end| Vec::from_iter(table.y.iter().map(|&y| limits(y)[end])));
    let gp = GaussianProcessRegressor::fit(&table.x, &Censored::between(&lower, &upper)).unwrap();
    assert_mentions(chosen(&gp), &["censored"]);
    // Nearly every value at the peak is known only to be above 2.
    let peak = gp.predict_one(&[0.26]).unwrap().latent_interval(0.95).unwrap();
    assert!(
        2.3 < peak.lower && peak.lower < 3.0 && 3.0 < peak.upper && peak.upper < 4.5,
        "{peak:?}"
    );
    assert_near(&chosen(&gp), noise_deviation(&gp, &[0.5]), 1.0, 0.15);
}

#[test]
fn survival_times_get_a_logarithm_and_score_their_probability() {
    let table =
        Random::new(0).table(300, 2, |x, random| (3.0 * x[0] + 0.7 * random.normal()).exp());
    let lower = Vec::from_iter(table.y.iter().map(|y| y.min(9.0)));
    let upper = Vec::from_iter(table.y.iter().map(|&y| if y > 9.0 { f64::INFINITY } else { y }));
    let y = Censored::between(&lower, &upper);
    let automatic = GaussianProcessRegressor::automatic;
    for gp in
        [automatic(), automatic().transform(Transform::Log)].map(|it| it.fit(&table.x, &y).unwrap())
    {
        let prediction = gp.predict(&[[0.9, 0.5]]).unwrap();
        assert_near(&chosen(&gp), prediction.median()[0].ln(), 2.7, 0.2);
        let survives = prediction.score(&Censored::between(&[9.0], &[f64::INFINITY])).unwrap();
        assert_near(
            "the probability",
            survives.log_predictive_density.exp(),
            normal_below((2.7 - 9f64.ln()) / 0.7),
            0.1,
        );
    }
}

#[test]
fn bad_limits_are_named() {
    let infinity = f64::INFINITY;
    let cases = [
        (Censored::between(&[1.0, 3.0], &[2.0, 2.0]), "row 1"),
        (Censored::between(&[-infinity, 1.0], &[infinity, 1.0]), "row 0"),
        (Censored::between(&[1.0, f64::NAN], &[1.0, 2.0]), "row 1"),
        (Censored::between(&[1.0, 2.0], &[1.0]), "upper limits"),
        (Censored::between(&[1.0, 2.0], &[infinity; 2]), "no value has an upper limit"),
    ];
    for (y, cause) in cases {
        assert_mentions(
            GaussianProcessRegressor::fit(&[0.0, 1.0], &y).unwrap_err().to_string(),
            &[cause],
        );
    }
}

#[test]
fn amounts_are_never_negative_and_zeros_have_a_probability() {
    let clipped: fn(&[f64], &mut Random) -> f64 =
        |x, random| (6.0 * x[0] - 3.0 + random.normal()).max(0.0);
    let wet_days: fn(&[f64], &mut Random) -> f64 = |x, random| {
        f64::from(random.uniform() < normal_below(6.0 * x[0] - 3.0))
            * (2.0 * x[1] + random.normal()).exp()
    };
    for amount in [clipped, wet_days] {
        let mut random = Random::new(0);
        let (gp, test) = (random.table(400, 2, amount).fit(), random.table(3000, 2, amount));
        let prediction = gp.predict(&test.x).unwrap();
        assert_mentions(chosen(&gp), &["negative"]);
        assert!(prediction.observation_interval(0.999).unwrap().lower.min() >= 0.0);
        assert!(prediction.latent_interval(0.999).unwrap().lower.min() >= 0.0);
        assert!(
            gp.predict_joint(&test.x[..50]).unwrap().observation_draws(50, 0).unwrap().min() == 0.0
        );
        assert_near(&chosen(&gp), prediction.mean().mean() / mean(test.y), 1.0, 0.15);
        let dry = gp.predict_one(&[0.4, 0.5]).unwrap().probability_below(1e-9).unwrap();
        assert_near(&chosen(&gp), dry, normal_below(0.6), 0.1);
    }
}

#[test]
fn heavy_censoring_gives_wide_intervals() {
    let truth = |x: &[f64], random: &mut Random| (6.0 * x[0]).sin() + 0.5 * random.normal();
    for limit in [-0.5, -1.15] {
        let coverages = Vec::from_iter((0..4).map(|seed| {
            let mut random = Random::new(seed);
            let table = random.table(200, 1, truth);
            let lower = Vec::from_iter(table.y.iter().map(|y| y.min(limit)));
            let upper =
                Vec::from_iter(table.y.iter().map(|&y| if y < limit { y } else { f64::INFINITY }));
            let gp = GaussianProcessRegressor::fit(&table.x, &Censored::between(&lower, &upper));
            random.table(500, 1, truth).coverage(&gp.unwrap())
        }));
        assert!(coverages.iter().sum::<f64>() > 4.0 * 0.85, "{limit}: {coverages:?}");
    }
}
