//! Default fits whose kernel is not the one that was asked for or searched. They must load too.

use gaussian_process::GaussianProcessRegressor;

use crate::default_models::peak;
use crate::format::Format;

#[test]
fn a_term_may_be_added_after_the_last_evaluation() {
    let gp = peak(GaussianProcessRegressor::automatic().max_evaluations(1));
    let names = gp.kernel().theta_names();
    assert!(names.len() > gp.trajectory().names().len(), "{gp:?}");
    let loaded: GaussianProcessRegressor = Format::Json.round_trip(&gp);
    assert_eq!((loaded.kernel().theta(), loaded.evaluations()), (gp.kernel().theta(), 1));
    #[cfg(feature = "plot")]
    assert!(
        gaussian_process::plot::likelihood_surface(&gp, &names[0], &names[names.len() - 1]).is_ok()
    );
}

#[test]
fn a_latitude_beyond_the_pole_is_refused_though_all_stations_are_in_one_place() {
    let builder = GaussianProcessRegressor::automatic().latitude_longitude(0, 1);
    let mut gp = builder.fit(&[[90.0, 10.0]], &[1.0]).unwrap();
    let beyond = [[117.0, 10.0]];
    for error in
        [gp.predict(&beyond).unwrap_err(), gp.add_observations(&beyond, &[2.0]).unwrap_err()]
    {
        assert!(error.to_string().contains("a latitude is 117"), "{error}");
    }
    let loaded: GaussianProcessRegressor = Format::Json.round_trip(&gp);
    assert_eq!(loaded.x(), gp.x());
}
