//! Sobol indices against those that are known.

use std::f64::consts::PI;

use gaussian_process::GaussianProcessRegressor;
use gaussian_process::surrogate::{sensitivity, space_filling};

use crate::data::map;

#[test]
fn ishigami_is_within_two_hundredths_and_few_runs_leave_more_doubt() {
    let bounds = [(-PI, PI); 3];
    let [few, many] = [25, 200].map(|runs| {
        let x = space_filling(&bounds, runs, 0).unwrap();
        let y = map(&x, |x| x[0].sin() * (1.0 + 0.1 * x[2].powi(4)) + 7.0 * x[1].sin().powi(2));
        sensitivity(&GaussianProcessRegressor::fit(&x, &y).unwrap(), &bounds, 0).unwrap()
    });
    let known = [0.3139, 0.4424, 0.0, 0.5576, 0.4424, 0.2437];
    for (found, known) in [many.first_order(), many.total()].concat().into_iter().zip(known) {
        assert!((found - known).abs() < 0.02, "{many}");
    }
    assert!(few.total_std()[1] > 3.0 * many.total_std()[1], "{few}{many}");
}

#[test]
fn levels_count_equally_and_a_held_column_has_no_part() {
    let mut x = space_filling(&[(0.0, 1.0); 3], 30, 0).unwrap();
    x.iter_mut().zip([0.0, 1.0, 50.0].iter().cycle()).for_each(|(point, level)| point[1] = *level);
    // The variances of the first two terms are 1/3 and 2/9.
    let y = map(&x, |x| 2.0 * x[0] + f64::from(x[1] == 1.0) + x[2]);
    let gp = GaussianProcessRegressor::automatic()
        .column_names(&["a", "b", "c"])
        .categorical(&[1])
        .fit(&x, &y);
    let found = sensitivity(&gp.unwrap(), &[(0.0, 1.0), (0.0, 50.0), (0.5, 0.5)], 0).unwrap();
    assert!(
        found.total().iter().zip([0.6, 0.4, 0.0]).all(|(a, b)| (a - b).abs() < 0.01),
        "{found}"
    );
    assert!(found.to_string().lines().nth(2).unwrap().trim_start().starts_with('b'), "{found}");
}
