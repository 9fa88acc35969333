//! Predicts the CO₂ in the air at Mauna Loa from the year and the month, and then from the year alone.
//! No training row lacks its month, yet the intervals widen to hold the whole season.
//!
//! `cargo run --release --features csv,plot --example missing_cells`
//!
//! The data are monthly means from 1958 to 2001, by Keeling and Whorf (2004), in the public domain.

use std::error::Error;

use gaussian_process::{GaussianProcessRegressor, Table, plot};

fn main() -> Result<(), Box<dyn Error>> {
    let all = Table::from_csv(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/mauna_loa.csv"))?;
    let years = all.numbers("year")?;
    let recent = (0..years.len()).filter(|&row| years[row] >= 1985.0);
    let (test, train): (Vec<_>, Vec<_>) = recent.partition(|row| row % 5 == 0);
    let (mut x, test) = (all.select_rows(&train)?, all.select_rows(&test)?);
    let y = x.remove("co2")?;
    let gp = GaussianProcessRegressor::fit(&x, &y)?;

    let (years, months) = (test.numbers("year")?, test.numbers("month")?);
    let early_months = years.iter().zip(months).map(|(&year, &it)| (year < 1994.0).then_some(it));
    let queries =
        Table::new().with_numbers("month", early_months)?.with_numbers("year", years.to_vec())?;
    let (prediction, observed) = (gp.predict(&queries)?, test.numbers("co2")?);
    println!("{}", prediction.score(observed)?);

    plot::predicted_against_observed(&prediction, observed)?
        .title("CO₂ in ppm, with no month from 1994 on")
        .save("tables.svg")?;
    println!("Wrote tables.svg");
    Ok(())
}
