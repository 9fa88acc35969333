//! Noise that varies with x, by level or by group.

use crate::common::{assert_all_relative, assert_mentions, assert_near};
use crate::data::{Random, chosen, mean, noise_deviation};

#[test]
fn each_level_has_its_own_noise() {
    let cases =
        [&[0.05, 1.0, 0.2][..], &[0.05, 1.0, 0.2], &[2.0, 0.1], &[0.3, 0.01, 0.3, 1.0, 0.1]];
    for (seed, deviations) in (0..).zip(cases) {
        let (mut random, levels) = (Random::new(seed), deviations.len());
        let x =
            (0..60 * levels).map(|t| vec![10.0 * random.uniform(), (t % levels) as f64]).collect();
        let y = |x: &[f64], random: &mut Random| {
            x[0].sin() + deviations[x[1] as usize] * random.normal()
        };
        let gp = random.observe(x, y).fit_with_levels(&[1]);
        for (level, expected) in (0..).map(f64::from).zip(deviations) {
            assert_near(&chosen(&gp), noise_deviation(&gp, &[5.0, level]) / expected, 1.0, 0.3);
        }
    }
}

#[test]
fn zeros_do_not_switch_off_varying_noise() {
    let rain = |x: &[f64], random: &mut Random| {
        (4.0 * x[0] + (0.5 + 5.0 * x[1]) * random.normal() - 0.5).max(0.0)
    };
    let gp = Random::new(0).table(400, 2, rain).fit();
    assert_mentions(chosen(&gp), &["noise varies"]);
    assert!(noise_deviation(&gp, &[0.8, 0.9]) > 2.0 * noise_deviation(&gp, &[0.8, 0.1]));
}

#[test]
fn new_groups_are_covered() {
    assert_new_groups_are_covered(2);
}

#[test]
fn new_groups_along_one_column_are_covered() {
    assert_new_groups_are_covered(1);
}

fn assert_new_groups_are_covered(columns: usize) {
    let groups = |count: usize, size: usize, random: &mut Random| {
        let mut all = random.table(0, columns, |_, _| 0.0);
        for centre in random.points(count, columns) {
            let offset = 0.5 * random.normal();
            for _ in 0..size {
                let x = Vec::from_iter(centre.iter().map(|x| x + 0.01 * random.normal()));
                all.y.push((4.0 * x[0]).sin() + offset + 0.05 * random.normal());
                all.x.push(x);
            }
        }
        all
    };
    let coverages = Vec::from_iter((0..4).map(|seed| {
        let random = &mut Random::new(seed);
        let gp = groups(30, 10, random).fit();
        groups(500, 1, random).coverage(&gp)
    }));
    assert!(mean(coverages.clone()) > 0.88, "{columns} columns: {coverages:?}");
}

#[test]
fn the_order_of_the_rows_does_not_matter() {
    for seed in 0..3 {
        let mut random = Random::new(seed);
        let y =
            |x: &[f64], random: &mut Random| (6.0 * x[0]).sin() + (0.02 + x[1]) * random.normal();
        let (mut table, queries) = (random.table(150, 2, y), random.points(30, 2));
        table.y[..seed as usize].iter_mut().for_each(|y| *y += 30.0);
        let [first, second] = [&random.shuffled(&table), &table]
            .map(|table| table.fit().predict(&queries).unwrap().observation_std());
        assert_all_relative("the deviations", first.as_slice(), second.as_slice(), 0.01);
    }
}

#[test]
fn the_mean_of_rain_is_not_overstated() {
    let rain = |x: &[f64], random: &mut Random| {
        let is_wet = random.uniform() < 1.0 / (1.0 + (3.0 - 6.0 * x[0]).exp());
        f64::from(is_wet) * (2.0 + 8.0 * x[1]) * -(1.0 - random.uniform()).ln()
    };
    let means = (0..4).map(|seed| {
        let random = &mut Random::new(seed);
        let gp = random.table(300, 2, rain).fit();
        gp.predict_mean(&random.points(1000, 2)).unwrap().mean()
    });
    // Half of the days are wet, and those average 6.
    assert_near("the mean", mean(means), 3.0, 0.45);
}

#[test]
fn a_logarithm_with_much_noise_does_not_inflate_the_mean() {
    let ratios = (0..8).map(|seed| {
        let table = Random::new(seed)
            .table(300, 1, |x, random| (10.0 * x[0]).sin().exp() * random.normal().powi(2));
        table.fit().predict_mean(&table.x).unwrap().sum() / table.y.iter().sum::<f64>()
    });
    let ratio = mean(ratios);
    assert!((ratio - 1.0).abs() < 0.05, "{ratio}");
}
