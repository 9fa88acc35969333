//! Composing kernels, and printing them.

use gaussian_process::kernel::{
    Columns, Constant, Kernel, MAX_DEPTH, Matern, Periodic, Polynomial, Power, Product, Radial,
    Rbf, Sum, White, check, fixed,
};
use gaussian_process::{Error, GaussianProcessRegressor};

use crate::common::assert_mentions;
use crate::user::{Cauchy, Pairwise};

#[test]
fn a_kernel_prints_as_its_expression() {
    let cases: [(Box<dyn Kernel>, &str); 5] = [
        (
            (Constant::new(2.0) * Rbf::new(1.0 / 3.0) + White::new(1e-7)).into(),
            "Constant(variance=2) * Rbf(length_scale=0.333333) + White(variance=1e-7)",
        ),
        (
            ((Constant::new(2.0) + Polynomial::new(3, 1.5)) * Periodic::new(1.0, fixed(7.0)))
                .into(),
            "(Constant(variance=2) + Polynomial(3, offset=1.5)) * Periodic(length_scale=1, period=7 fixed)",
        ),
        (
            Matern::ard(2.5, [1.0, 2e6]).on_columns(&[2, 0]).into(),
            "Matern(2.5, length_scale[0]=1, length_scale[1]=2e6).on_columns([2, 0])",
        ),
        (
            (Rbf::new(1.0) * Radial::isotropic(Cauchy::new(3.0), 2.0)).pow(0.5).into(),
            "(Rbf(length_scale=1) * Cauchy(length_scale=2, decay=3)).pow(0.5)",
        ),
        (Pairwise::new(1.0, 2.0, 3.0).into(), "Pairwise(variance=1, length=2, noise=3)"),
    ];
    for (kernel, text) in cases {
        assert_eq!(kernel.to_string(), text);
    }
}

#[test]
fn a_format_pads_the_expression_but_never_cuts_it() {
    assert_eq!(format!("{:>21}", Rbf::new(1.0)), "  Rbf(length_scale=1)");
    assert_eq!(format!("{:.3}", Rbf::new(1.0)), "Rbf(length_scale=1)");
}

#[test]
fn a_users_kernel_stands_on_either_side_of_an_operator() {
    // Its value between these points is 3 / (1 + 1).
    let (own, a, b) = (Pairwise::new(3.0, 1.0, 0.1), [0.0], [1.0]);
    assert_eq!((Constant::new(4.0) + own.clone()).value(&a, &b), 5.5);
    assert_eq!((Constant::new(4.0) * own.clone()).value(&a, &b), 6.0);
    assert_eq!((own.boxed() + own.clone()).value(&a, &b), 3.0);
    assert_eq!((own.boxed() * own.boxed()).value(&a, &b), 2.25);
}

#[test]
fn sums_of_sums_and_products_of_products_flatten() {
    let c = |variance: f64| Constant::new(variance);
    let sum = (c(1.0) + c(2.0)) + (c(3.0) + c(4.0) * c(5.0)).boxed();
    let terms = Vec::from_iter(sum.terms().iter().map(|term| term.value(&[0.0], &[0.0])));
    assert_eq!(terms, [1.0, 2.0, 3.0, 20.0]);
    assert_eq!(((c(1.0) * c(2.0)) * (c(3.0) * (c(4.0) + c(5.0)))).factors().len(), 4);

    let long = (1..5000).fold(Sum::new([c(1.0)]), |sum, _| sum + c(1.0));
    assert_eq!((long.validate(1), long.value(&[0.0], &[0.0])), (Ok(()), 5000.0));
}

#[test]
fn empty_sums_and_products_are_zero_and_one() {
    assert_eq!(Sum::new(Vec::<Rbf>::new()).value(&[0.0], &[1.0]), 0.0);
    assert_eq!(Product::new(Vec::<Rbf>::new()).value(&[0.0], &[1.0]), 1.0);
}

#[test]
fn theta_must_suit_the_kernel() {
    let kernel = Constant::new(fixed(2.0)) * Rbf::new(1.0) + White::new(1.0);
    assert_mentions(kernel.clone_with_theta(&[0.0]).unwrap_err(), &["expected 2, found 1"]);
    for entry in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1000.0, -1000.0] {
        assert_mentions(kernel.clone_with_theta(&[entry, 0.0]).unwrap_err(), &["length_scale"]);
    }
}

fn nested(depth: usize) -> Box<dyn Kernel> {
    (0..depth).fold(Rbf::new(1.0).boxed(), |kernel, level| match level % 4 {
        0 => (kernel + White::new(0.1)).into(),
        1 => (kernel * Constant::new(1.0)).into(),
        2 => Power::new(kernel, 1.0).into(),
        _ => Columns::new(kernel, &[0]).into(),
    })
}

#[test]
fn nesting_is_allowed_up_to_the_limit() {
    let x = [0.0, 1.0];
    let gp = GaussianProcessRegressor::builder(nested(MAX_DEPTH)).condition(&x, &x).unwrap();
    assert!((gp.kernel().value(&[0.0], &[1.0]) - (-0.5f64).exp()).abs() < 1e-14);
}

#[test]
fn deeper_nesting_is_an_error_and_never_overflows_the_stack() {
    let (x, too_deep) = ([0.0, 1.0], Error::KernelTooDeep { limit: MAX_DEPTH });
    for depth in [MAX_DEPTH + 1, 100_000] {
        let kernel = nested(depth);
        assert_mentions(&kernel, &["TooDeep"]);
        assert_eq!(check(&*kernel, &x).unwrap_err(), too_deep);
        assert_eq!(GaussianProcessRegressor::builder(kernel).fit(&x, &x).unwrap_err(), too_deep);
    }
}

#[test]
fn hyperparameters_are_equal_if_all_their_parts_are() {
    use gaussian_process::kernel::{Kind, LogDensity, Prior, bounded, fixed, free};

    let all = || {
        let custom = |name| Prior::custom(name, |_| LogDensity::default());
        [
            free(1.0),
            free(2.0),
            fixed(1.0),
            bounded(1.0, 0.5, 2.0),
            free(1.0).named("other", Kind::Shape),
            free(1.0).named("value", Kind::Noise),
            free(1.0).with_prior(Prior::log_normal(1.0, 2.0)),
            free(1.0).with_prior(Prior::log_normal(1.0, 3.0)),
            free(1.0).with_prior(Prior::log_student(1.0, 2.0)),
            free(1.0).with_prior(custom("one")),
            free(1.0).with_prior(custom("another")),
        ]
    };
    for (i, a) in all().iter().enumerate() {
        for (j, b) in all().iter().enumerate() {
            assert_eq!(a == b, i == j, "{a:?} and {b:?}");
        }
    }
}
