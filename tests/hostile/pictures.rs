//! Every picture of a model, with hostile slices.

use gaussian_process::GaussianProcessRegressor;
use gaussian_process::plot::{self, Slice};

use crate::dice::Dice;
use crate::runner::accepted;

fn slice<'a>(dice: &mut Dice, gp: &'a GaussianProcessRegressor) -> Slice<'a> {
    let mut slice = Slice::of(gp);
    if dice.chance(0.3) {
        slice = slice.column(dice.index(gp.x().ncols()));
    }
    if dice.chance(0.2) {
        let start = dice.number();
        slice = slice.range(start..=start + dice.positive());
    }
    if dice.chance(0.2) {
        slice = slice.through(dice.rows_like(gp.x(), 1).as_slice());
    }
    if dice.chance(0.2) {
        slice = slice.held_out(&dice.rows_like(gp.x(), 3), &dice.rows_like(gp.y(), 3));
    }
    if dice.chance(0.1) {
        slice = slice.target(dice.index(gp.y().ncols()));
    }
    slice
}

pub fn check_picture(dice: &mut Dice, gp: &GaussianProcessRegressor) {
    let picture = match dice.below(10) {
        0 => plot::fit(slice(dice, gp)),
        1 => plot::terms(slice(dice, gp)),
        2 | 3 => plot::forecast(slice(dice, gp), dice.positive()),
        4 | 5 => plot::map(slice(dice, gp)),
        6 => plot::effects(gp),
        7 => plot::posterior_draws(slice(dice, gp), dice.count(2), 0),
        8 => plot::trajectory(gp.trajectory()),
        // It takes 1,600 evaluations.
        9 if gp.x().nrows() < 8 && dice.chance(0.2) => {
            let names = gp.kernel().theta_names();
            let [x, y] = [0; 2].map(|_| names.get(dice.below(names.len())).map_or("", |it| it));
            plot::likelihood_surface(gp, x, y)
        }
        _ => gp.leave_one_out().and_then(|it| plot::predicted_against_observed(&it, gp.y())),
    };
    if let Some(picture) = accepted(picture) {
        let text = picture.as_str();
        assert!(text.trim_end().ends_with("</svg>"));
        // An infinite coordinate is cast to the largest `i32`.
        let faulty = text.lines().find(|line| line.contains("NaN") || line.contains("2147483647"));
        assert_eq!(faulty, None);
    }
}
