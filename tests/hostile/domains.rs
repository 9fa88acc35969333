//! Whole numbers and constraints in the search for the next point.

use gaussian_process::surrogate::{self, Domain, Goal};
use gaussian_process::{GaussianProcessClassifier, GaussianProcessRegressor};

use crate::dice::Dice;
use crate::runner::{accepted, run_fewer};

fn automatic() -> gaussian_process::Builder<'static> {
    GaussianProcessRegressor::automatic().restarts(0).max_evaluations(8)
}

fn bounds(dice: &mut Dice, columns: usize) -> Vec<(f64, f64)> {
    let range = |_| {
        let (lower, width) = (dice.number(), 3.0 * dice.positive());
        (lower, if dice.chance(0.1) { lower } else { lower + width })
    };
    (0..columns).map(range).collect()
}

#[test]
fn a_point_lies_in_its_domain() {
    let outcomes = run_fewer(16, |dice| {
        let (rows, columns) = (2 + dice.below(8), 1 + dice.below(3));
        let x = dice.matrix(rows, columns);
        let gp = accepted(automatic().fit(&x, &dice.matrix(rows, 1)))?;
        let measured = accepted(automatic().fit(&dice.rows_like(&x, 5), &dice.matrix(5, 1)));
        let successes = Vec::from_iter((0..rows).map(|_| dice.chance(0.5)));
        let classifier: Option<GaussianProcessClassifier<bool>> =
            dice.chance(0.3).then(|| accepted(automatic().classify(&x, &successes))).flatten();

        let columns = dice.size(columns);
        let bounds = bounds(dice, columns);
        let integers = Vec::from_iter((0..dice.below(3)).map(|_| dice.index(columns)));
        let most = if dice.chance(0.3) { 3.0 * dice.number() } else { f64::INFINITY };
        let allows = move |point: &[f64]| point.iter().all(|&value| value <= most);
        let mut domain = Domain::new(&bounds).integers(&integers);
        if most != f64::INFINITY {
            domain = domain.satisfying(allows);
        }
        if let Some(model) = measured.as_ref().filter(|_| dice.chance(0.5)) {
            domain = dice.pick(&[Domain::at_most, Domain::at_least])(domain, model, dice.number());
        }
        if let Some(classifier) = &classifier {
            domain = domain.succeeding(classifier);
        }

        let goal = dice.pick(&[Goal::Minimize, Goal::Maximize, Goal::Explore]);
        let suggested = accepted(surrogate::suggest_batch(&gp, &domain, goal, dice.count_to(2), 0));
        let design = accepted(surrogate::space_filling(&domain, dice.count_to(5), 0));
        for point in suggested.iter().chain(&design).flatten() {
            let mut ranges = point.iter().zip(&bounds);
            assert!(ranges.all(|(it, (lower, upper))| lower <= it && it <= upper), "{point:?}");
            assert!(integers.iter().all(|&j| point[j].fract() == 0.0), "{point:?}");
            assert!(allows(point), "{point:?}");
        }
        suggested
    });
    outcomes.assert_share(0.2, Option::is_some);
}
