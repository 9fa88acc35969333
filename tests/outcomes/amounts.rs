//! Censored values, and values that pile up at a limit.

use gaussian_process::{Censored, GaussianProcessRegressor, Transform};

use crate::common::{assert_mentions, assert_near};
use crate::data::{Random, Table, chosen, mean, noise_deviation};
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

type Draw = fn(&[f64], &mut Random) -> f64;

#[test]
fn values_that_pile_up_at_a_limit_stay_within_it_and_have_its_probability() {
    const OPEN: f64 = f64::INFINITY;
    let kinds: [(Draw, f64, f64); 6] = [
        (|x, random| 2.0 * x[0] - 0.5 + 0.15 * random.normal(), 0.0, 1.0),
        (|x, random| 3.0 * (6.0 * x[0]).sin() + 0.5 * random.normal(), -OPEN, 2.0),
        (|x, random| (60.0 + 55.0 * x[0] + 8.0 * random.normal()).round(), -OPEN, 100.0),
        (|x, random| (140.0 * x[0] - 30.0 + 10.0 * random.normal()).round(), 0.0, 100.0),
        (|x, random| 500.0 + 800.0 * x[0] + 50.0 * random.normal(), -OPEN, 999.0),
        (|x, random| 1e9 + 3.0 * x[0] + 0.3 * random.normal(), 1e9 + 2.0, OPEN),
    ];
    for (seed, (unlimited, lower, upper)) in (0..).zip(kinds) {
        let draw = |x: &[f64], random: &mut Random| unlimited(x, random).clamp(lower, upper);
        let mut random = Random::new(seed);
        let table = random.table(300, 1, draw);
        let gp = table.fit();
        let width = gp.y().max() - gp.y().min();
        assert_mentions(chosen(&gp), &["pile up"]);
        for x in (0..=10).map(|step| [0.1 * f64::from(step)]) {
            let (at, truth) =
                (gp.predict_one(&x).unwrap(), random.observe(vec![x.to_vec(); 4000], draw).y);
            let band = at.observation_interval(0.999).unwrap();
            assert!(lower <= band.lower.min(at.mean()) && band.upper.max(at.mean()) <= upper);
            assert_near(&chosen(&gp), at.mean(), mean(truth.iter().copied()), 0.05 * width);
            let inside =
                at.probability_below(upper).unwrap() - at.probability_below(lower + 1e-6).unwrap();
            let share = mean(truth.iter().map(|&y| f64::from(lower < y && y < upper)));
            assert_near(&chosen(&gp), inside, share, 0.15);
        }
    }
}

#[test]
fn a_function_without_noise_is_followed_up_to_its_limit() {
    let truth = |x: &[f64], _: &mut Random| ((5.0 * x[0]).sin() + x[1]).min(1.0);
    let mut random = Random::new(0);
    let gp = random.table(80, 2, truth).fit();
    assert_near(&chosen(&gp), random.table(500, 2, truth).rmse(&gp), 0.0, 0.003);
}

#[test]
fn a_limit_lasts_until_a_value_lies_beyond_it() {
    let draw: Draw = |x, random| (3.0 * x[0] + 0.3 * random.normal()).min(2.0);
    let table = Random::new(0).table(100, 1, draw);
    let mut gp = table.fit();
    let top =
        |gp: &GaussianProcessRegressor| gp.predict_one(&[0.7]).unwrap().quantile(0.99).unwrap();
    let again = gp.to_builder().condition(&table.x, &table.y).unwrap();
    let [before, after] = [&gp, &again].map(|it| it.predict_one(&[0.7]).unwrap().mean());
    assert_near("the mean after conditioning", after, before, 0.005);
    gp.add_observations(&[0.8], &[2.0]).unwrap();
    assert_eq!((top(&gp), top(&again)), (2.0, 2.0));
    gp.add_observations(&[0.9], &[2.3]).unwrap();
    assert!(top(&gp) > 2.0, "{}", chosen(&gp));
}

#[test]
fn codes_penalties_ratings_and_repeated_optima_are_no_limits() {
    let kinds: [Draw; 3] = [
        |x, random| if random.uniform() < 0.1 { -1.0 } else { 5.0 + 90.0 * x[0] + random.normal() },
        |x, random| if x[0] > 0.8 { 50.0 } else { x[0] + 0.1 * random.normal() },
        |x, random| (3.0 + 4.0 * x[0] + 0.5 * random.normal()).round().min(5.0),
    ];
    let mut tables = Vec::from(kinds.map(|kind| Random::new(0).table(150, 1, kind)));
    let x =
        (0..30).map(|step| vec![if step < 4 { 0.51 } else { f64::from(step) / 30.0 }]).collect();
    tables.push(Random::new(0).observe(x, |x, _| 1.0 + (x[0] - 0.512).powi(2)));
    let mut rounded = Random::new(0).table(30, 1, |x, _| (100.0 + 50.0 * x[0]).round());
    rounded.x[..3].clone_from_slice(&[vec![1.018], vec![1.02], vec![1.022]]);
    rounded.y[..3].fill(151.0);
    tables.push(rounded);
    for gp in tables.iter().map(Table::fit) {
        let beyond = [gp.y().min() - 1.0, gp.y().max() + 1.0];
        assert!(gp.predict(&[0.0, 1.0]).unwrap().score(&beyond).is_ok(), "{}", chosen(&gp));
    }
}
