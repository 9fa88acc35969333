//! L-BFGS-B on its own, with hostile settings and objectives.

use std::time::Duration;

use gaussian_process::optimize::Lbfgsb;

use crate::dice::Dice;
use crate::runner::{accepted, assert_finite, run};

/// Functions of one variable, each with its slope or with a lie about it.
const SHAPES: [fn(f64) -> (f64, f64); 8] = [
    |x| (x * x, 2.0 * x),
    |x| (x, 1.0),
    |x| (x.abs(), x.signum()),
    |x| (x - x.ln(), 1.0 - 1.0 / x),
    |x| (-x.exp(), -x.exp()),
    |x| (x.sin(), x.cos()),
    |x| (x * x, -x),
    |x| (x.floor(), if x < 0.0 { f64::NAN } else { 1.0 }),
];

fn bound(dice: &mut Dice) -> (f64, f64) {
    let (a, b) = (dice.number(), dice.number());
    let (lower, upper) = if a > b && !dice.invalid() { (b, a) } else { (a, b) };
    (dice.pick(&[lower, f64::NEG_INFINITY]), dice.pick(&[upper, upper, lower, f64::INFINITY]))
}

fn settings(dice: &mut Dice) -> Lbfgsb<'static> {
    let optimizer = Lbfgsb::new().memory(dice.count_to(8)).max_iterations(dice.count(40));
    match dice.below(8) {
        0 => optimizer.max_first_step(dice.positive()),
        1 => optimizer.max_change(dice.positive()),
        2 => optimizer.gradient_tolerance(dice.positive()),
        3 => optimizer.value_tolerance(dice.positive()),
        4 => optimizer.time_limit(dice.pick(&[Duration::ZERO, Duration::MAX])),
        _ => optimizer,
    }
}

#[test]
fn minimisation() {
    let outcomes = run(|dice| {
        let (size, budget) = (dice.below(6), dice.below(100));
        let start = Vec::from_iter((0..size).map(|_| dice.number()));
        let bounds = Vec::from_iter((0..dice.size(size)).map(|_| bound(dice)));
        let terms = Vec::from_iter((0..size).map(|_| (dice.pick(&SHAPES), dice.positive())));
        let assert_inside = |x: &[f64]| {
            assert_finite(x);
            assert!(x.iter().zip(&bounds).all(|(x, (lower, upper))| lower <= x && x <= upper));
        };
        let mut calls = 0;
        let mut optimizer = settings(dice).bounds(&bounds).max_evaluations(budget);
        let result = optimizer.minimize(&start, |x, gradient| {
            assert_inside(x);
            calls += 1;
            let mut total = 0.0;
            for (i, (shape, scale)) in terms.iter().enumerate() {
                let (value, slope) = shape(x[i]);
                (total, gradient[i]) = (total + scale * value, scale * slope);
            }
            dice.or_special(total)
        });
        assert!(calls <= budget);
        let minimum = accepted(result)?;
        assert_inside(minimum.x());
        assert_finite(minimum.gradient().iter().chain([&minimum.value()]));
        Some(minimum.iterations())
    });
    outcomes.assert_share(0.25, |iterations| iterations.is_some_and(|count| count > 0));
}
