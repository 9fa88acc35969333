use nalgebra::DMatrix;
use rand::SeedableRng;

use super::*;
use crate::kernel::{Kernel, Points, PriorFunction, Rbf, Warp, check, expression};
use crate::numerics::matrix::column;
use crate::numerics::statistics;

/// A skewed column, a plain one, one of three levels, one of two, and a constant one.
fn inputs() -> DMatrix<f64> {
    DMatrix::from_fn(60, 5, |i, j| {
        let wave = ((i * i + j) as f64).sin();
        [(3.0 * wave).exp(), wave, (i % 3) as f64, (i % 2) as f64, 7.0][j]
    })
}

fn families(x: &DMatrix<f64>) -> [BasisFunctions; 4] {
    let warped = Slope { column: 0, warp: Some(Warp { origin: 0.0, width: 0.3, stretch: 2.0 }) };
    let slopes = Vec::from_iter((0..5).map(|column| Slope { column, warp: None }).chain([warped]));
    let extents = [Extent::Ignored, Extent::Length(0.4), Extent::Label];
    [
        BasisFunctions::slopes(x, &slopes),
        BasisFunctions::splines(x, &[0, 1, 2, 3, 4], 8),
        BasisFunctions::offsets(x, 2),
        BasisFunctions::bumps(&x.view((0, 0), (4, 3)).into_owned(), &extents),
    ]
}

#[test]
fn slopes_and_splines_are_centred_and_scaled() {
    let x = inputs();
    assert_eq!(families(&x).map(|functions| functions.len()), [5, 18, 3, 4]);
    for functions in &families(&x)[..2] {
        let values = functions.at((&x).into());
        let means = (0..functions.len()).map(|j| statistics::mean(column(values.as_ref(), j)));
        assert!(means.into_iter().all(|mean| mean.abs() < 1e-14));
        assert!((values.squared_norm_l2() / 60.0 - 1.0).abs() < 1e-13);
    }
}

#[test]
fn splines_ignore_units_and_the_order_of_rows() {
    let x = inputs();
    let splines = |x: &DMatrix<f64>| BasisFunctions::splines(x, &[0, 1, 2], 8);
    let reversed = x.select_rows(&Vec::from_iter((0..60).rev()));
    assert_eq!(splines(&reversed).settings(), splines(&x).settings());
    for moved in [x.map(|x| 1e-90 * x), x.map(|x| 1e90 * (x + 1e4))] {
        let difference = splines(&moved).at((&moved).into()) - splines(&x).at((&x).into());
        assert!(difference.norm_max() < 1e-8);
    }
    let at = |x: f64| splines(&inputs()).at(Points::single(&[x; 3]));
    assert_eq!((at(-1e308), at(1e308)), (at(-2.0), at(30.0)));
}

#[test]
fn gradients_match_differences() {
    let point = [0.7, 0.2, 1.0, 0.0, 7.0];
    for functions in families(&inputs()) {
        for j in 0..2 {
            let [below, above] = [-1e-6, 1e-6].map(|step| {
                let mut moved = point;
                moved[j] += step;
                functions.at(Points::single(&moved))
            });
            let slopes = (above - below) * faer::Scale(0.5e6);
            assert!((slopes.row(0) - functions.gradients(&point).row(j)).norm_max() < 1e-7);
        }
    }
}

#[test]
fn groups_are_kernels() {
    let x = inputs();
    let [slopes, splines, offsets, _] = families(&x);
    let bumps = BasisFunctions::bumps(&x.rows(0, 3).into_owned(), &[Extent::Length(2.0); 5]);
    for functions in [slopes, splines, offsets, bumps] {
        check(&Group::new(functions, 0.7), &x.rows(5, 12).into_owned()).unwrap();
    }
    let offsets = Group::new(BasisFunctions::offsets(&x, 2), 0.7);
    assert_eq!([9.0, 8.0].map(|level| offsets.value(&[9.0; 5], &[level; 5])), [0.7, 0.0]);
    assert_eq!(offsets.to_string(), "Offsets(column=2, variance=0.7)");
    let kernel =
        offsets.on_columns(&[0, 1, 4]) + Group::new(BasisFunctions::numeric_offsets(&x, 3), 1.0);
    assert_eq!(expression::label_columns(&kernel, 5), [4]);
}

#[test]
fn drawn_functions_have_the_covariance_of_the_group() {
    let (a, b) = ([0.7, 0.2, 1.0, 0.0, 7.0], [2.0, 0.5, 1.0, 1.0, 7.0]);
    let mut random = SeedableRng::seed_from_u64(1);
    for functions in families(&inputs()) {
        let group = Group::new(functions, 0.7);
        let products = (0..2000).map(|_| {
            let drawn = PriorFunction::new(&group, a.to_vec(), &mut random).unwrap();
            drawn.value(&a) * drawn.value(&b) / 2000.0
        });
        assert!((products.sum::<f64>() - group.value(&a, &b)).abs() < 0.07);
        let kernel = group.clone() * Rbf::new(1.0) + group;
        let (drawn, mut gradient) =
            (PriorFunction::new(&kernel, a.to_vec(), &mut random).unwrap(), [0.0; 5]);
        drawn.add_gradient(&a, &mut gradient);
        let at = |step: f64| drawn.value(&[a[0], a[1] + step, a[2], a[3], a[4]]);
        assert!(((at(1e-6) - at(-1e-6)) / 2e-6 - gradient[1]).abs() < 1e-6);
    }
}

#[cfg(feature = "serde")]
#[test]
fn saved_groups_load_and_damaged_ones_do_not_panic() {
    let x = inputs();
    for functions in families(&x) {
        let saved = serde_json::to_string(&Group::new(functions.clone(), 0.7).boxed()).unwrap();
        let loaded: Box<dyn Kernel> = serde_json::from_str(&saved).unwrap();
        assert_eq!((loaded.name(), loaded.settings()), (functions.name(), functions.settings()));
        for place in 0..functions.settings().len() {
            for damage in [-1.0, 0.0, 0.5, 3.0, 4e9, 1e308] {
                let mut settings = functions.settings();
                settings[place] = damage;
                if let Some(damaged) = BasisFunctions::from_settings(functions.name(), &settings) {
                    damaged.at((&x).into());
                    damaged.gradients(&[1.0; 5]);
                }
            }
        }
    }
}
