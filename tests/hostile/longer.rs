//! The routes and refinements that only longer data with some structure reach.

use std::ops::ControlFlow;

use gaussian_process::kernel::{
    Constant, Cosine, Kernel, Linear, Matern, Oscillator, Periodic, Rbf, Sum, White,
};
use gaussian_process::nalgebra::DMatrix;
use gaussian_process::{GaussianProcessRegressor, Mean, Refinement, Route, Step};

use crate::dice::Dice;
use crate::kernels::parameter;
use crate::models::{check_model, with_roles};
use crate::runner::{accepted, assert_finite, run_fewer};

/// A term with a finite state, or with a low rank on one column.
fn term(dice: &mut Dice) -> Box<dyn Kernel> {
    let matern = Matern::new(dice.pick(&[0.5, 1.5, 2.5, 3.5]), parameter(dice));
    let shape = match dice.below(8) {
        0 => Oscillator::new(parameter(dice), parameter(dice)).boxed(),
        1 => (matern * Cosine::new(parameter(dice))).boxed(),
        2 => (matern * Linear::new(parameter(dice))).boxed(),
        3 => Periodic::new(5.0 * dice.positive(), parameter(dice)).boxed(),
        4 => Rbf::new(parameter(dice)).boxed(),
        _ => matern.boxed(),
    };
    (Constant::new(parameter(dice)) * shape).boxed()
}

#[test]
fn series() {
    let outcomes = run_fewer(8, |dice| {
        let (rows, targets) = (dice.pick(&[64, 65, 130, 400, 700]), dice.pick(&[1, 1, 2]));
        let (mut x, y) = (dice.matrix(rows, 1), dice.matrix(rows, targets));
        if dice.chance(0.6) {
            x.as_mut_slice().sort_by(f64::total_cmp);
        }
        let mut terms = Vec::from_iter((0..=dice.below(2)).map(|_| term(dice)));
        if dice.chance(0.85) {
            terms.push(White::new(parameter(dice)).boxed());
        }
        let builder = GaussianProcessRegressor::builder(Sum::new(terms))
            .mean(dice.pick(&[Mean::Zero, Mean::Constant, Mean::Linear]))
            .max_evaluations(dice.below(4))
            .restarts(0);
        let gp = accepted(builder.fit(&x, &y))?;
        let (route, many) = (gp.route(), dice.rows_like(gp.x(), 150));
        assert_finite(accepted(gp.draws(&many, 2, 0)).iter().flatten());
        check_model(dice, gp);
        Some(route)
    });
    outcomes.assert_share(0.3, |route| matches!(route, Some(Route::StateSpace { .. })));
    outcomes.assert_share(0.02, |route| matches!(route, Some(Route::LowRank { .. })));
}

/// A target that calls for some of the refinements, at any offset and scale.
fn messy_target(dice: &mut Dice, x: &DMatrix<f64>) -> DMatrix<f64> {
    let [season, trend, rough, skew, growing, wild] = [(); 6].map(|()| f64::from(dice.chance(0.3)));
    let (noise, step) = (dice.pick(&[0.0, 1e-3, 0.2]), dice.pick(&[0.0, 0.0, 0.0, 0.5]));
    let (offset, scale) = (if dice.extreme() { dice.number() } else { 0.0 }, dice.magnitude());
    DMatrix::from_fn(x.nrows(), 1, |i, _| {
        let (t, last) = (x[(i, 0)], x[(i, x.ncols() - 1)]);
        let signal = (3.0 * t).sin() + 0.3 * last + season * (50.0 * t).sin() + 10.0 * trend * t;
        let mut y = signal + rough * 0.3 * (9.0 * t).sin().abs().sqrt();
        y += noise * (3.0 * growing * t).exp() * dice.between(-1.0, 1.0);
        y = if skew > 0.0 { y.exp() } else { y };
        y = if step > 0.0 { (y / step).round() } else { y };
        if dice.chance(0.04 * wild) { 30.0 * dice.number() } else { offset + scale * y }
    })
}

#[test]
fn default_fits_of_messy_data() {
    let outcomes = run_fewer(16, |dice| {
        let (rows, columns) = (20 + dice.below(60), dice.pick(&[1, 1, 2, 3]));
        let levels = if columns > 1 { dice.pick(&[0, 0, 2, 4]) } else { 0 };
        let mut x = DMatrix::from_fn(rows, columns, |_, j| match levels {
            1.. if j + 1 == columns => dice.below(levels) as f64,
            _ => dice.between(0.0, 1.0),
        });
        let y = messy_target(dice, &x);
        if columns > 1 && dice.chance(0.3) {
            x.column_mut(0).apply(|x| *x = x.powi(4));
        }
        x.column_mut(0).scale_mut(dice.magnitude());
        let mut tried = Vec::new();
        let note = |step: &Step| {
            tried.extend(step.refinement());
            ControlFlow::Continue(())
        };
        let builder = GaussianProcessRegressor::automatic().restarts(0).on_step(note);
        let builder = match levels {
            2 => builder.outputs(columns - 1),
            4 => builder.categorical(&[columns - 1]),
            _ => builder,
        };
        if let Some(gp) = accepted(builder.fit(&x, &y)) {
            check_model(dice, gp);
        }
        tried
    });
    use Refinement::*;
    for refinement in [Outliers, Transform, VaryingNoise, Season, Smoother, Warps, SimilarLevels] {
        outcomes.assert_share(0.005, |tried| tried.contains(&refinement));
    }
}

/// Times may repeat, be out of order or leave long gaps, and seasons may have any period.
#[test]
fn default_fits_in_time() {
    let outcomes = run_fewer(40, |dice| {
        let (rows, columns) = (dice.pick(&[3, 12, 40, 70]), dice.pick(&[1, 1, 2]));
        let mut x = DMatrix::from_fn(rows, columns, |i, j| match j {
            0 if dice.extreme() => dice.pick(&[0.0, 0.5, 40.0]),
            0 => i as f64 / rows as f64,
            _ => dice.below(2) as f64,
        });
        let (mut y, shift) = (messy_target(dice, &x), dice.pick(&[0.0, 30.0]));
        y.iter_mut().skip(dice.below(rows)).for_each(|y| *y += shift);
        let (unit, origin) = (dice.magnitude(), dice.pick(&[0.0, 1.7e9]));
        x.column_mut(0).apply(|t| *t = unit * (origin + *t));
        let mut builder = with_roles(dice, columns, 0.03).time(0);
        if dice.chance(0.6) {
            let count = 1 + dice.below(2);
            let periods = (0..count).map(|_| unit * dice.positive() / 8.0);
            builder = builder.seasons(&Vec::from_iter(periods));
        }
        accepted(builder.fit(&x, &y)).map(|gp| check_model(dice, gp))
    });
    outcomes.assert_share(0.3, Option::is_some);
}

/// Stations may lie at a pole, on the date line, in a row or all in one place.
#[test]
fn default_fits_on_maps() {
    let outcomes = run_fewer(30, |dice| {
        let (rows, columns) = (dice.pick(&[1, 3, 12, 40]), dice.pick(&[2, 2, 3]));
        let mut x = DMatrix::from_fn(rows, columns, |_, _| dice.between(0.0, 1.0));
        let y = messy_target(dice, &x);
        let builder = with_roles(dice, columns, 0.03);
        let builder = if dice.chance(0.5) {
            for (j, reach) in [90.0, 180.0].into_iter().enumerate() {
                let width = dice.pick(&[0.0, 1e-9, 1.0, reach, 2.0 * reach]);
                x.column_mut(j).apply(|it| {
                    let edge = dice.pick(&[-reach, reach, 360.0 * j as f64]);
                    *it = if dice.extreme() { dice.or_special(edge) } else { reach - width * *it };
                });
            }
            builder.latitude_longitude(0, 1)
        } else {
            x = if dice.extreme() { dice.matrix(rows, columns) } else { x * dice.magnitude() };
            builder.coordinates(&Vec::from_iter(0..dice.size(columns)))
        };
        accepted(builder.fit(&x, &y)).map(|gp| check_model(dice, gp))
    });
    outcomes.assert_share(0.3, Option::is_some);
}
