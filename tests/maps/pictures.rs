//! What the pictures of effects, maps and levels hold.

use gaussian_process::GaussianProcessRegressor;
use gaussian_process::kernel::{Matern, Spatial, White};
use gaussian_process::plot::{self, Slice, Svg};

use crate::common::{assert_mentions, assert_near};
use crate::data::Random;

/// The corners of each polygon, in the document's own units.
fn polygons(svg: &Svg) -> Vec<Vec<[f64; 2]>> {
    let corners = |line: &str| {
        let list = line.split_once("points=\"").unwrap().1.split_once('"').unwrap().0;
        let corner =
            |it: &str| it.split_once(',').map(|(x, y)| [x, y].map(|it| it.parse().unwrap()));
        list.split_whitespace().filter_map(corner).collect()
    };
    svg.as_str().lines().filter(|line| line.starts_with("<polygon")).map(corners).collect()
}

/// The width over the height of the lowest shade, which covers a whole map.
fn proportions(svg: &Svg) -> f64 {
    let corners = polygons(svg).remove(0);
    let extent = |j: usize| {
        let values = corners.iter().map(|corner| corner[j]);
        values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
    };
    extent(0) / extent(1)
}

#[test]
fn a_plot_along_a_category_has_a_bar_for_each_level() {
    let x = (0..30).map(|t| vec![f64::from(t % 3)]).collect();
    let table = Random::new(0)
        .observe(x, |x, random| [1.0, 9.0, 2.0][x[0] as usize] + 0.1 * random.normal());
    let gp = table.fit_with_levels(&[0]);
    let band = polygons(&plot::fit(&gp).unwrap()).pop().unwrap();
    let middles = Vec::from_iter(band.chunks(6).map(|bar| 0.5 * (bar[0][1] + bar[2][1])));
    assert_eq!(middles.len(), 3);
    assert_near(
        "the heights",
        (middles[2] - middles[0]) / (middles[1] - middles[0]),
        1.0 / 8.0,
        0.02,
    );
    assert!(plot::terms(&gp).is_ok() && plot::posterior_draws(&gp, 3, 0).is_ok());
    assert_mentions(plot::fit(Slice::of(&gp).range(5.0..=6.0)).unwrap_err(), &["no level"]);
    assert_mentions(plot::map(&gp).unwrap_err(), &["two columns"]);
}

#[test]
fn only_inputs_that_matter_get_a_panel_and_names_stay_text() {
    let table =
        Random::new(1).table(80, 3, |x, random| x[0] + (5.0 * x[2]).sin() + 0.02 * random.normal());
    let builder = GaussianProcessRegressor::automatic().column_names(&["<dose>", "idle", "age"]);
    let svg = plot::effects(&builder.fit(&table.x, &table.y).unwrap()).unwrap();
    let place = |name: &str| svg.as_str().find(name);
    assert!(place("\nage\n").unwrap() < place("&lt;dose&gt;").unwrap());
    assert_eq!([place("\nidle\n"), place("<dose>")], [None; 2]);
    assert_eq!(polygons(&svg).len(), 2);
}

#[test]
fn a_map_is_in_true_proportions() {
    let y = [1.0, 2.0, 4.0];
    let flat = GaussianProcessRegressor::builder(Matern::new(1.5, 50.0) + White::new(0.1));
    let gp = flat.condition(&[[0.0, 0.0], [200.0, 30.0], [50.0, 100.0]], &y).unwrap();
    // Each side has a margin of 3% of the longer.
    assert_near("the plane", proportions(&plot::map(&gp).unwrap()), 212.0 / 112.0, 0.01);
    // At 60°, 20° across the date line are as long as 10° of latitude.
    let globe =
        GaussianProcessRegressor::builder(Spatial::on_sphere(1.5, 0, 1, 500.0) + White::new(0.1));
    let gp = globe.condition(&[[55.0, 170.0], [65.0, -170.0], [58.0, 179.0]], &y).unwrap();
    assert_near("the sphere", proportions(&plot::map(&gp).unwrap()), 1.0, 0.01);
}
