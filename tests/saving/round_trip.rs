//! What is loaded is what was saved.

use gaussian_process::kernel::{
    Correlation, Hyperparameter, Kernel, Matern, Math, Profile, Radial, Rbf, Sum, White, bounded,
};
use gaussian_process::save::{Loader, SavedKernel, SavedModel};
use gaussian_process::{Error, GaussianProcessRegressor};

use crate::compare::assert_close;
use crate::examples::{
    Cauchy, answers, data, every_kernel, loader, models, own_kernel, own_model, own_prior,
};
use crate::format::{FORMATS, Format};
use crate::pairwise::Bell;

/// `Debug` shows every value, bound, prior and setting.
#[track_caller]
fn assert_same(found: impl std::fmt::Debug, expected: impl std::fmt::Debug) {
    assert_eq!(format!("{found:?}"), format!("{expected:?}"));
}

#[track_caller]
fn assert_same_model(loaded: &GaussianProcessRegressor, gp: &GaussianProcessRegressor, name: &str) {
    assert_same(loaded.to_builder(), gp.to_builder());
    assert_eq!((loaded.x(), loaded.y(), loaded.route()), (gp.x(), gp.y(), gp.route()), "{name}");
    assert_eq!((loaded.runs(), loaded.trajectory()), (gp.runs(), gp.trajectory()), "{name}");
    assert_eq!(loaded.inducing_points(), gp.inducing_points(), "{name}");
    assert_eq!(loaded.report().to_string(), gp.report().to_string(), "{name}");
    // An updated factor has other rounding errors than a new one.
    assert_close(&answers(loaded), &answers(gp), if name == "updated" { 1e-12 } else { 0.0 }, name);
}

#[test]
fn models_come_back_whole() {
    for (name, gp) in models() {
        for format in FORMATS {
            let loaded: GaussianProcessRegressor = format.round_trip(&gp);
            assert_same_model(&loaded, &gp, name);
            assert_eq!(format.write(&loaded), format.write(&gp), "{name}");
        }
    }
}

#[test]
fn a_loaded_model_goes_on_like_the_saved_one() {
    for (name, gp) in models() {
        let [found, expected] = [Format::Postcard.round_trip(&gp), gp].map(|mut gp| {
            let y = vec![vec![0.4; gp.y().ncols()]];
            gp.add_observations_with_noise(&[[1.1, 2.2]], &y, &[0.01]).unwrap();
            gp.refit().unwrap();
            answers(&gp)
        });
        assert_close(&found, &expected, 1e-8, name);
    }
}

#[test]
fn a_search_with_failed_trials_and_endless_bounds_comes_back() {
    let x = Vec::from_iter((0..25).map(|i| [f64::from(i) / 24.0, 0.0]));
    let y = Vec::from_iter(x.iter().map(|x| x[0] * x[0]));
    let builder = GaussianProcessRegressor::builder(Rbf::new(bounded(0.05, 0.0, f64::INFINITY)));
    let gp = builder.restarts(0).fit(&x, &y).unwrap();
    assert!(gp.trajectory().evaluations().iter().any(|step| step.gradient_norm().is_infinite()));
    for format in FORMATS {
        assert_same_model(&format.round_trip(&gp), &gp, "failed trials");
    }
}

#[test]
fn kernels_come_back_boxed_or_as_their_own_type() {
    for format in FORMATS {
        assert_same(format.round_trip::<Box<dyn Kernel>>(&every_kernel()), every_kernel());
        assert_same(format.round_trip::<Sum>(&every_kernel()), every_kernel());
        let matern = Matern::ard(1.5, [0.1]);
        assert_same(format.round_trip::<Matern>(&matern), &matern);
    }
    let error = Format::Json.read::<Rbf>(&Format::Json.write(&White::new(1.0))).unwrap_err();
    assert!(error.contains("expected a Rbf kernel, found White"), "{error}");
}

#[test]
fn a_loader_restores_a_user_s_kernels_and_priors() {
    let gp = own_model();
    for format in FORMATS {
        assert_same_model(&loader().load(&format.round_trip(&gp)).unwrap(), &gp, "own");
        assert_same(loader().load_kernel(&format.round_trip(&own_kernel())).unwrap(), own_kernel());
    }
}

#[test]
fn a_loader_names_what_it_lacks_and_refuses_another_kernel() {
    let saved: SavedModel = Format::Postcard.round_trip(&own_model());
    let with_cauchy = |power| {
        Loader::new().kernel("Cauchy", move |_| Radial::per_column(Cauchy(power), [1.0; 2]))
    };
    let unknown = |what, name: &str| Error::UnknownName { what, name: name.to_owned() };
    assert_eq!(with_cauchy(1.5).load(&saved).unwrap_err(), unknown("kernel", "Bell"));
    let no_prior = with_cauchy(1.5).kernel("Bell", |_| Bell::new(1.0));
    assert_eq!(no_prior.load(&saved).unwrap_err(), unknown("prior", "near one"));
    let other_setting = with_cauchy(2.0).kernel("Bell", |_| Bell::new(1.0)).prior(own_prior());
    for wrong in [other_setting, loader().kernel("Bell", |_| Rbf::new(1.0))] {
        assert!(matches!(wrong.load(&saved), Err(Error::InvalidSave { .. })));
    }
}

#[test]
fn a_user_s_kernel_is_not_taken_for_the_built_in_one_of_its_name() {
    #[derive(Clone, Debug)]
    struct Rbf;
    impl Profile for Rbf {
        fn at(&self, squared_distance: f64, math: Math) -> Correlation {
            Cauchy(1.0).at(squared_distance, math)
        }
    }
    let kernel = Radial::isotropic(Rbf, Hyperparameter::from(2.0));
    let saved: SavedKernel = Format::Json.round_trip(&kernel);
    assert!(matches!(Loader::new().load_kernel(&saved), Err(Error::UnknownName { .. })));
    let loader = Loader::new().kernel("Rbf", |_| Radial::isotropic(Rbf, 1.0));
    assert_same(loader.load_kernel(&saved).unwrap(), kernel);
}

#[test]
fn a_model_beyond_the_loader_s_memory_limit_is_refused() {
    let (x, y) = data(150, 1);
    let gp = GaussianProcessRegressor::builder(Matern::new(0.5, 1.0) + White::new(0.1));
    let saved = Format::Postcard.round_trip(&gp.condition(&x, &y).unwrap());
    let error = Loader::new().memory_limit(100_000).load(&saved).unwrap_err();
    assert!(matches!(error, Error::ModelTooLarge { rows: 150, limit: 100_000, .. }), "{error}");
}

#[test]
fn an_update_is_accepted_only_if_the_model_will_load() {
    let builder = GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(0.1));
    let original = builder.condition(&[0.0, 1.0], &[0.3, 0.5]).unwrap();
    let accepted = [1e2, 1e5, 1e30].map(|wild| {
        let mut gp = original.clone();
        let result = gp.add_observations_with_noise(&[2.0], &[wild], &[wild * wild]);
        let loaded: GaussianProcessRegressor = FORMATS[0].round_trip(&gp);
        let [found, expected] = [loaded, gp].map(|gp| gp.predict_mean(&[0.5, 2.0]).unwrap());
        assert_close(&found, &expected, 1e-6, "the loaded model");
        result.is_ok()
    });
    assert_eq!(accepted[..2], [true, true]);
}

#[test]
fn models_of_levels_and_outputs_come_back_whole() {
    let (mut x, mut y) = data(60, 1);
    for i in 0..60 {
        x[(i, 1)] = (i % 4) as f64;
        y[i] *= [1.0, -1.0][i % 2];
    }
    let automatic = GaussianProcessRegressor::automatic;
    for builder in [automatic().categorical(&[1]), automatic().outputs(1)] {
        let gp = builder.fit(&x, &y).unwrap();
        for format in FORMATS {
            let loaded: GaussianProcessRegressor = format.round_trip(&gp);
            assert_same(loaded.to_builder(), gp.to_builder());
            assert_eq!(loaded.predict(&x), gp.predict(&x));
            assert_eq!(loaded.report().to_string(), gp.report().to_string());
        }
    }
}

#[test]
fn a_model_of_rank_zero_loads_where_no_other_would_fit() {
    let builder = GaussianProcessRegressor::builder(White::new(2.0)).memory_limit(500);
    let mut gp = builder.condition(&[0.0, 1.0, 2.0, 3.0, 4.0], &[1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
    gp.add_observations(&[5.0, 6.0], &[6.0, 7.0]).unwrap();
    let loaded: GaussianProcessRegressor =
        postcard::from_bytes(&postcard::to_allocvec(&gp).unwrap()).unwrap();
    assert!((loaded.predict_one(&[9.0]).unwrap().mean() - 4.0).abs() < 1e-12);
}
