//! Forecasts the CO₂ in the air at Mauna Loa, with a kernel that has a term for each thing the
//! series does (after Rasmussen and Williams, section 5.4.3).
//!
//! `cargo run --release --features plot --example mauna_loa`
//!
//! The data are monthly means from 1958 to 2001, by Keeling and Whorf (2004), in the public domain.

use std::error::Error;

use gaussian_process::kernel::{Constant, Periodic, RationalQuadratic, Rbf, White, fixed};
use gaussian_process::nalgebra::DVector;
use gaussian_process::plot::{self, Slice};
use gaussian_process::{GaussianProcessRegressor, Mean};

struct Series {
    years: Vec<f64>,
    ppm: DVector<f64>,
}

fn read_series() -> csv::Result<Series> {
    let (mut years, mut ppm) = (Vec::new(), Vec::new());
    for row in csv::Reader::from_reader(&include_bytes!("data/mauna_loa.csv")[..]).deserialize() {
        let [year, month, co2]: [f64; 3] = row?;
        years.push(year + (month - 1.0) / 12.0);
        ppm.push(co2);
    }
    Ok(Series { years, ppm: ppm.into() })
}

fn fit(series: &Series) -> gaussian_process::Result<GaussianProcessRegressor> {
    let amplitude = |ppm: f64| Constant::new(ppm * ppm);
    let trend = amplitude(50.0) * Rbf::new(50.0);
    let season = amplitude(2.0) * Rbf::new(100.0) * Periodic::new(1.0, fixed(1.0));
    let irregularities = amplitude(0.5) * RationalQuadratic::new(1.0, 1.0);
    let weather = amplitude(0.1) * Rbf::new(0.1);

    GaussianProcessRegressor::builder(trend + season + irregularities + weather + White::new(0.01))
        .mean(Mean::Zero)
        .restarts(0)
        .fit(&series.years, &series.ppm.add_scalar(-series.ppm.mean()))
}

fn main() -> Result<(), Box<dyn Error>> {
    let series = read_series()?;
    let gp = fit(&series)?;
    println!("{}", gp.report());

    plot::terms(&gp)?
        .title("What the CO₂ series is made of")
        .captions(["Trend", "Season", "Irregularities", "Weather", "Noise"])
        .x_label("year")
        .y_label("ppm")
        .save("mauna_loa_terms.svg")?;

    // The same kernel around an estimated mean takes the series as it is, so it forecasts in ppm.
    let in_ppm =
        GaussianProcessRegressor::builder(gp.kernel()).condition(&series.years, &series.ppm)?;
    plot::fit(Slice::of(&in_ppm).range(1958.0..=2022.0))?
        .title("CO₂ at Mauna Loa, with a forecast of twenty years")
        .x_label("year")
        .y_label("CO₂ (ppm)")
        .save("mauna_loa.svg")?;
    println!("Wrote mauna_loa.svg and mauna_loa_terms.svg");
    Ok(())
}

#[test]
fn the_fit_reaches_the_best_known_likelihood() {
    let gp = fit(&read_series().unwrap()).unwrap();
    let start = gp.trajectory().steps().next().unwrap().log_marginal_likelihood();
    approx::assert_abs_diff_eq!(start, -380.27643, epsilon = 1e-4);
    assert!(gp.log_marginal_likelihood() >= -115.06, "{gp:?}");
}
