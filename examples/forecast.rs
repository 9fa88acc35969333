//! Forecasts five years of the CO₂ in the air at Mauna Loa with the default fit, which is told nothing about the series.
//!
//! `cargo run --release --features plot --example forecast`
//!
//! The data are monthly means from 1958 to 2001, by Keeling and Whorf (2004), in the public domain.

use std::error::Error;

use gaussian_process::GaussianProcessRegressor;
use gaussian_process::plot::{self, Slice};

/// The months that are held out.
const HORIZON: usize = 60;

struct Series {
    years: Vec<f64>,
    ppm: Vec<f64>,
}

fn past_and_future() -> csv::Result<[Series; 2]> {
    let (mut years, mut ppm) = (Vec::new(), Vec::new());
    for row in csv::Reader::from_reader(&include_bytes!("data/mauna_loa.csv")[..]).deserialize() {
        let [year, month, co2]: [f64; 3] = row?;
        years.push(year + (month - 1.0) / 12.0);
        ppm.push(co2);
    }
    let known = years.len() - HORIZON;
    let future = Series { years: years.split_off(known), ppm: ppm.split_off(known) };
    Ok([Series { years, ppm }, future])
}

fn main() -> Result<(), Box<dyn Error>> {
    let [past, future] = past_and_future()?;
    let gp = GaussianProcessRegressor::fit(&past.years, &past.ppm)?;
    println!("{}\n{}", gp.report(), gp.predict(&future.years)?.score(&future.ppm)?);

    plot::forecast(Slice::of(&gp).held_out(&future.years, &future.ppm), HORIZON as f64 / 12.0)?
        .title("CO₂ at Mauna Loa, forecast from the end of 1996")
        .x_label("year")
        .y_label("CO₂ (ppm)")
        .save("forecast.svg")?;
    println!("Wrote forecast.svg");
    Ok(())
}

#[test]
fn the_forecast_is_far_better_than_repeating_the_last_year() {
    let [past, future] = past_and_future().unwrap();
    let gp = GaussianProcessRegressor::fit(&past.years, &past.ppm).unwrap();
    let rmse = gp.predict(&future.years).unwrap().score(&future.ppm).unwrap().rmse;
    let last_year = past.ppm[past.ppm.len() - 12..].iter().cycle();
    let squares: f64 = future.ppm.iter().zip(last_year).map(|(a, b)| (a - b).powi(2)).sum();
    assert!(rmse < 0.5 * (squares / HORIZON as f64).sqrt(), "{rmse}");
}
