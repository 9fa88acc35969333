//! Maps the values at some stations, and averages them over the rectangle that the stations span.
//!
//! `cargo run --release --features plot --example map -- stations.csv`
//!
//! The file has a header and three columns: east, north and the value. If the first is named `lat` or
//! `latitude`, the first two are a latitude and a longitude instead.

use std::env;
use std::error::Error;

use gaussian_process::{GaussianProcessRegressor, plot};

/// The cells along each side of the rectangle.
const CELLS: usize = 100;

fn main() -> Result<(), Box<dyn Error>> {
    let mut reader = csv::Reader::from_path(env::args().nth(1).ok_or("name a CSV file")?)?;
    let [first, second, value]: [String; 3] = reader.headers()?.deserialize(None)?;
    let rows: Vec<[f64; 3]> = reader.deserialize().collect::<Result<_, _>>()?;
    let (x, y): (Vec<_>, Vec<_>) = rows.iter().map(|&[a, b, y]| ([a, b], y)).unzip();

    let builder = GaussianProcessRegressor::automatic().column_names(&[&first, &second]);
    let gp = match &*first {
        "lat" | "latitude" => builder.latitude_longitude(0, 1).fit(&x, &y)?,
        _ => builder.coordinates(&[0, 1]).fit(&x, &y)?,
    };
    println!("{}", gp.report());

    let centre = |j: usize, cell: usize| {
        let (low, high) = (gp.x().column(j).min(), gp.x().column(j).max());
        low + (high - low) * (cell as f64 + 0.5) / CELLS as f64
    };
    let grid = (0..CELLS * CELLS).map(|i| [centre(0, i % CELLS), centre(1, i / CELLS)]);
    let average = gp.predict_average(&Vec::from_iter(grid))?;
    println!("Average {value}: {:.2} ± {:.2}", average.mean(), average.latent_std());

    plot::map(&gp)?.title(&value).save("map.svg")?;
    println!("Wrote map.svg");
    Ok(())
}
