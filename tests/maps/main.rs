//! Places on a plane and on the sphere, averages, effects, and their pictures.

mod averages;
#[path = "../kernels/common.rs"]
#[allow(dead_code)]
mod common;
#[allow(dead_code, reason = "the tests of the noise use the rest")]
#[path = "../noise/data.rs"]
mod data;
mod effects;
mod kernels;
#[cfg(feature = "plot")]
mod pictures;
mod places;

/// The point of the unit sphere at a latitude and a longitude.
fn in_space(point: &[f64]) -> [f64; 3] {
    let (latitude, longitude) = (point[0].to_radians(), point[1].to_radians());
    [latitude.cos() * longitude.cos(), latitude.cos() * longitude.sin(), latitude.sin()]
}

/// Latitudes and longitudes that cover the sphere evenly.
fn on_globe(random: &mut data::Random, count: usize) -> Vec<Vec<f64>> {
    let place = |u: Vec<f64>| vec![(2.0 * u[0] - 1.0).asin().to_degrees(), 360.0 * u[1] - 180.0];
    random.points(count, 2).into_iter().map(place).collect()
}

/// A smooth field on the globe.
fn climate(point: &[f64]) -> f64 {
    let [x, y, z] = in_space(point);
    (3.0 * x + y).sin() + (2.0 * y - 2.0 * z).cos() + x * z
}
