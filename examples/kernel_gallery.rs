//! Shows what kind of function each family of kernels stands for.
//!
//! `cargo run --release --features plot --example kernel_gallery`

use std::error::Error;

use gaussian_process::kernel::{
    Cosine, Kernel, Linear, Matern, Periodic, Polynomial, RationalQuadratic, Rbf,
    SpectralComponent, spectral_mixture,
};
use gaussian_process::plot;

fn main() -> Result<(), Box<dyn Error>> {
    let peaks = [SpectralComponent::new(1.0, 6.0, 5.0), SpectralComponent::new(0.2, 3.0, 1.0)];
    let gallery = [
        ("Matérn 1/2", Matern::new(0.5, 1.0).boxed()),
        ("Matérn 3/2", Matern::new(1.5, 1.0).boxed()),
        ("Matérn 5/2", Matern::new(2.5, 1.0).boxed()),
        ("RBF", Rbf::new(1.0).boxed()),
        ("Rational quadratic", RationalQuadratic::new(0.7, 0.3).boxed()),
        ("Spectral mixture", spectral_mixture(peaks).boxed()),
        ("Periodic", Periodic::new(1.0, 3.0).boxed()),
        ("Cosine", Cosine::new(3.0).boxed()),
        ("Periodic × RBF", (Periodic::new(1.5, 2.0) * Rbf::new(4.0)).boxed()),
        ("Linear", Linear::new(1.0).boxed()),
        ("Polynomial of degree 3", Polynomial::new(3, 10.0).boxed()),
        ("Linear + RBF", (Linear::new(1.0) + Rbf::new(0.5)).boxed()),
    ];
    let (names, kernels): (Vec<_>, Vec<_>) = gallery.into_iter().unzip();

    plot::prior_draws(kernels, -5.0..=5.0, 3, 1)?
        .title("Three draws from each kernel's prior")
        .captions(names)
        .save("kernels.svg")?;
    println!("Wrote kernels.svg");
    Ok(())
}
