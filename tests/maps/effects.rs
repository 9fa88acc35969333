//! Effects and importance against known functions of correlated inputs.

use gaussian_process::{Effect, GaussianProcessRegressor, Likelihood};

use crate::common::{assert_mentions, assert_near};
use crate::data::{Random, Table, mean};

/// Three columns with correlations of 0.8 to the first, and a level that goes with it too.
fn inputs(random: &mut Random, rows: usize) -> Vec<Vec<f64>> {
    let row = |_| {
        let first = random.normal();
        let [second, third, fourth] = [(); 3].map(|()| 0.8 * first + 0.6 * random.normal());
        vec![first, second, third, 10.0 * (f64::from(fourth > -0.5) + f64::from(fourth > 0.5))]
    };
    (0..rows).map(row).collect()
}

/// The third column has no effect.
fn truth(x: &[f64]) -> f64 {
    2.0 * (1.5 * x[0]).sin() + 0.5 * x[1] * x[1] + [0.0, 1.0, 0.2][x[3] as usize / 10]
}

/// The true effect at each of its values.
fn expected(effect: &Effect, x: &[Vec<f64>], j: usize, truth: impl Fn(&[f64]) -> f64) -> Vec<f64> {
    let set = |row: &Vec<f64>, value| [&row[..j], &[value], &row[j + 1..]].concat();
    effect.values().iter().map(|&it| mean(x.iter().map(|row| truth(&set(row, it))))).collect()
}

fn coverage(effect: &Effect, expected: &[f64]) -> f64 {
    let band = effect.latent_interval(0.95).unwrap();
    mean(
        expected
            .iter()
            .enumerate()
            .map(|(i, it)| f64::from((band.lower[i]..band.upper[i]).contains(it))),
    )
}

#[test]
fn effects_and_importance_find_each_part_of_a_sum() {
    let mut random = Random::new(0);
    let x = inputs(&mut random, 300);
    let table = random.observe(x, |x, random| truth(x) + 0.2 * random.normal());
    let gp = table.fit_with_levels(&[3]);
    let ranked = gp.importance().unwrap();
    assert_eq!(Vec::from_iter(ranked.iter().map(|it| it.column)), [0, 1, 3, 2]);
    let covered = ranked.iter().map(|input| {
        let effect = gp.effect(input.column).unwrap();
        let expected = expected(&effect, &table.x, input.column, truth);
        // Correlated inputs leave few rows like those that the ends need, so the band is wide there.
        let inner = Vec::from_iter(
            (0..expected.len())
                .filter(|&i| effect.is_categorical() || effect.values()[i].abs() < 1.2),
        );
        let error = mean(inner.iter().map(|&i| (effect.mean()[i] - expected[i]).abs()));
        let deviation = mean(inner.iter().map(|&i| effect.latent_std()[i]));
        assert!(error < 0.1 && deviation < 0.1, "{error}\n{effect}");
        let alone = |row: &Vec<f64>| {
            truth(&Vec::from_iter((0..4).map(|j| row[j] * f64::from(j == input.column))))
        };
        let centre = mean(table.x.iter().map(alone));
        let deviation = mean(table.x.iter().map(|row| (alone(row) - centre).powi(2))).sqrt();
        assert_near("the importance", input.deviation, deviation, 0.1);
        coverage(&effect, &expected)
    });
    assert!(mean(covered) > 0.85);
    let levels = gp.effect(3).unwrap();
    assert!(levels.is_categorical() && levels.values() == [0.0, 10.0, 20.0]);
    assert_mentions(levels, &["column 3", "97.5%", "\n20 "]);
    assert_mentions(gp.effect(4).unwrap_err(), &["column"]);
}

#[test]
fn a_skewed_effect_is_a_mean_in_the_units_of_y() {
    let truth = |x: &[f64]| (0.6 * x[0] - 0.4 * x[1]).exp();
    let mut random = Random::new(1);
    let x = inputs(&mut random, 400);
    let table = random.observe(x, |x, random| truth(x) * (0.5 * random.normal() - 0.125).exp());
    let gp = table.fit_with_levels(&[3]);
    let effect = gp.effect(0).unwrap();
    let expected = expected(&effect, &table.x, 0, truth);
    assert!(coverage(&effect, &expected) > 0.85, "{effect}{expected:?}");
    // The median would be 12% lower.
    assert_near("the middle", effect.mean()[12] / expected[12], 1.0, 0.07);
    // Its sample of rows stands for all of them.
    let at_middle =
        Vec::from_iter(table.x.iter().map(|row| [effect.values()[12], row[1], row[2], row[3]]));
    let of_all = gp.predict_mean(&at_middle).unwrap().mean();
    assert_near("the sample", effect.mean()[12], of_all, effect.latent_std()[12]);
}

#[test]
fn the_effect_on_a_yes_or_no_is_a_probability() {
    let truth = |x: &[f64]| 1.0 / (1.0 + (x[1] - 3.0 * x[0]).exp());
    let mut random = Random::new(2);
    let x = inputs(&mut random, 250).into_iter().map(|row| row[..2].to_vec()).collect();
    let Table { x, y } = random.observe(x, |x, random| f64::from(random.uniform() < truth(x)));
    let gp = GaussianProcessRegressor::automatic()
        .likelihood(Likelihood::Bernoulli)
        .fit(&x, &y)
        .unwrap();
    let effect = gp.effect(0).unwrap();
    let (band, expected) = (effect.latent_interval(0.95).unwrap(), expected(&effect, &x, 0, truth));
    assert!(band.lower.min() >= 0.0 && band.upper.max() <= 1.0, "{effect}");
    assert!(coverage(&effect, &expected) > 0.85, "{effect}{expected:?}");
}

#[test]
fn the_smallest_models_have_effects() {
    for rows in 1..4 {
        let table = Random::new(3).table(rows, 2, |x, _| x[0]);
        let gp = table.fit();
        assert_eq!(
            (gp.effect(1).unwrap().values().len(), gp.importance().unwrap().len()),
            (rows, 2)
        );
        #[cfg(feature = "plot")]
        assert!(
            gaussian_process::plot::effects(&gp).is_ok()
                && gaussian_process::plot::map(&gp).is_ok()
        );
    }
}
