//! The terms of the default model, and the choices between them.

use std::f64::consts::PI;

use gaussian_process::surrogate::{self, Goal};
use gaussian_process::{GaussianProcessRegressor, Inducing, Refinement, Solver};

use crate::common::{assert_all_near, assert_mentions, assert_near};
use crate::data::{Random, map, rmse};

/// A skewed size, a dose, a column without effect, and one of four sites.
fn table(rows: usize, random: &mut Random) -> Vec<[f64; 4]> {
    let row = |(u, i): (&Vec<f64>, u32)| [(7.0 * u[0]).exp(), u[1], u[2], f64::from(i % 4)];
    random.points(rows, 3).iter().zip(0..).map(row).collect()
}

fn response(&[size, dose, _, site]: &[f64; 4]) -> f64 {
    (1.5 * size.ln()).sin() * (1.0 + dose)
        + 3.0 * (dose - 0.5).abs()
        + [0.0, 2.0, -1.0, 0.5][site as usize]
}

fn fit_table(solver: Solver) -> GaussianProcessRegressor {
    let mut random = Random::new(0);
    let x = table(200, &mut random);
    let builder =
        GaussianProcessRegressor::automatic().column_names(&["size", "dose", "idle", "site"]);
    builder.categorical(&[3]).solver(solver).fit(&x, &random.observe(&x, 0.1, response)).unwrap()
}

#[test]
fn a_table_is_fitted_better_than_by_the_plain_kernel_and_described_by_name() {
    let (gp, queries) = (fit_table(Solver::Auto), table(300, &mut Random::new(1)));
    let plain = gp.to_builder().structure(false).fit(gp.x(), gp.y()).unwrap();
    let [ours, plain] =
        [&gp, &plain].map(|gp| rmse(&gp.predict_mean(&queries).unwrap(), &map(&queries, response)));
    assert!(ours < 0.1 && ours < 0.5 * plain, "{ours} against {plain}");
    let words =
        ["warped, much as by a logarithm: size.", "% from the levels of site", "% from a smooth"];
    assert_mentions(gp.report().chosen.concat(), &words);
}

#[test]
fn every_call_works_with_the_terms_on_every_route() {
    let queries = table(5, &mut Random::new(2));
    for solver in [Solver::Dense, Solver::Neighbors(25), Solver::Sparse(Inducing::Count(100))] {
        let mut gp = fit_table(solver);
        let (p, parts) = (gp.predict(&queries).unwrap(), gp.predict_terms(&queries).unwrap());
        assert_all_near("the mean", p.mean().as_slice(), &map(&queries, response), 0.35);
        let total = parts
            .terms
            .iter()
            .fold(parts.mean_function.mean().clone(), |sum, it| sum + it.prediction.mean());
        assert_all_near("the terms", total.as_slice(), p.mean().as_slice(), 1e-8);
        let (point, function) = (queries[0], gp.draw_function(3).unwrap());
        assert_near(
            "a drawn value",
            function.value(&point).unwrap(),
            p.mean()[0],
            5.0 * p.latent_std()[0],
        );
        for j in 0..2 {
            let step = 1e-7 * point[j];
            let [below, above] = [-step, step].map(|step| {
                let mut moved = point;
                moved[j] += step;
                [gp.predict_one(&moved).unwrap().mean(), function.value(&moved).unwrap()]
            });
            let slopes = [
                gp.predict_gradient(&point).unwrap().mean()[j],
                function.gradient(&point).unwrap()[j],
            ];
            let expected = [0, 1].map(|i| (above[i] - below[i]) / (2.0 * step));
            assert_all_near("the slopes", &slopes, &expected, 1e-3 * (1.0 + expected[1].abs()));
        }
        #[cfg(feature = "serde")]
        {
            let loaded: GaussianProcessRegressor =
                serde_json::from_str(&serde_json::to_string(&gp).unwrap()).unwrap();
            assert_all_near(
                "the loaded mean",
                loaded.predict_mean(&queries).unwrap().as_slice(),
                p.mean().as_slice(),
                1e-9,
            );
        }
        let new_site = map(&queries, |row| [row[0], row[1], row[2], 9.0]);
        assert!(gp.predict(&new_site).unwrap().latent_std().min() > 0.5);
        gp.add_observations(
            &new_site,
            &map(&queries, |row| response(&[row[0], row[1], 0.0, 0.0]) + 1.0),
        )
        .unwrap();
        assert!(gp.predict(&new_site).unwrap().latent_std().max() < 0.3);
    }
}

#[test]
fn a_column_that_acts_only_through_another_is_not_taken_for_noise() {
    let ishigami =
        |p: &Vec<f64>| p[0].sin() * (1.0 + 0.1 * p[2].powi(4)) + 7.0 * p[1].sin().powi(2);
    let bounds = [(-PI, PI); 3];
    for seed in 0..3 {
        let [x, queries] =
            [100, 300].map(|count| surrogate::space_filling(&bounds, count, seed).unwrap());
        let gp = GaussianProcessRegressor::fit(&x, &map(&x, ishigami)).unwrap();
        assert!(rmse(&gp.predict_mean(&queries).unwrap(), &map(&queries, ishigami)) < 1.5);
        assert_near(
            "the total index",
            surrogate::sensitivity(&gp, &bounds, 0).unwrap().total()[2],
            0.244,
            0.03,
        );
    }
}

#[test]
fn stations_and_days_get_offsets_that_do_not_attract_a_suggestion() {
    let mut random = Random::new(0);
    let stations = random.points(60, 2);
    let [of_station, of_day] = [1.0, 2.0].map(|size| random.observe(&stations, size, |_| 0.0));
    let (held_out, seen): (Vec<_>, Vec<_>) =
        (0..1200).map(|i| (i / 60, i % 60)).partition(|(day, i)| (3 * day + i) % 10 == 0);
    let point = |&(day, i): &(usize, usize)| [day as f64, stations[i][0], stations[i][1]];
    let truth = |&(day, i): &(usize, usize)| of_day[day] + of_station[i];
    let gp = GaussianProcessRegressor::fit(&map(&seen, point), &random.observe(&seen, 0.3, truth))
        .unwrap();
    // The means of stations and days leave 0.09.
    let error = rmse(&gp.predict_mean(&map(&held_out, point)).unwrap(), &map(&held_out, truth));
    assert!(error < 0.13, "{error}\n{}", gp.report());
    assert_mentions(gp.report().chosen.concat(), &["offsets at repeated values"]);
    let bounds = [(0.0, 19.0), (0.0, 1.0), (0.0, 1.0)];
    let next = surrogate::suggest(&gp, &bounds, Goal::Maximize, 0).unwrap();
    assert!(stations.iter().all(|station| station[0] != next[1] && station[1] != next[2]));
}

#[test]
fn a_factorial_design_gets_no_spikes() {
    let x = Vec::from_iter((0..400).map(|i| [f64::from(i / 20) / 19.0, f64::from(i % 20) / 19.0]));
    let y = Random::new(0).observe(&x, 0.1, |[a, b]| (6.0 * a).sin() * (1.0 + b));
    let gp = GaussianProcessRegressor::fit(&x, &y).unwrap();
    assert!(
        gp.runs()
            .iter()
            .all(|run| run.trajectory().refinement() != Some(Refinement::RepeatedValues))
    );
    let [on, beside] = [0.0, 1e-9].map(|shift| gp.predict_one(&x[210].map(|x| x + shift)).unwrap());
    assert_near("the mean", beside.mean(), on.mean(), 1e-6);
    assert_near("the deviation", beside.latent_std(), on.latent_std(), 1e-6);
}

#[test]
fn restarts_of_many_rows_are_compared_on_a_sample() {
    let mut random = Random::new(0);
    let x = random.points(2100, 2);
    let builder =
        GaussianProcessRegressor::builder(crate::data::plain_kernel()).solver(Solver::Neighbors(5));
    let gp = builder.restarts(4).fit(&x, &random.observe(&x, 0.1, |x| x[0].sin())).unwrap();
    // One from the best on the sample, and one from the given values.
    assert_eq!(gp.runs().len(), 2);
}
