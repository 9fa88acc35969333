//! Seeded data, and what several tests read from a model.

use gaussian_process::{GaussianProcessRegressor, Interval};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub struct Random(Xoshiro256PlusPlus);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    /// Points of the unit cube.
    pub fn points(&mut self, count: usize, columns: usize) -> Vec<Vec<f64>> {
        (0..count).map(|_| (0..columns).map(|_| self.uniform()).collect()).collect()
    }

    pub fn observe(&mut self, x: Vec<Vec<f64>>, y: impl Fn(&[f64], &mut Self) -> f64) -> Table {
        Table { y: x.iter().map(|x| y(x, self)).collect(), x }
    }

    /// At points of the unit cube.
    pub fn table(
        &mut self,
        rows: usize,
        columns: usize,
        y: impl Fn(&[f64], &mut Self) -> f64,
    ) -> Table {
        let x = self.points(rows, columns);
        self.observe(x, y)
    }

    pub fn shuffled(&mut self, table: &Table) -> Table {
        let mut rows = Vec::from_iter(table.x.iter().cloned().zip(table.y.iter().copied()));
        rows.shuffle(&mut self.0);
        let (x, y) = rows.into_iter().unzip();
        Table { x, y }
    }
}

pub struct Table {
    pub x: Vec<Vec<f64>>,
    pub y: Vec<f64>,
}

impl Table {
    pub fn fit(&self) -> GaussianProcessRegressor {
        self.fit_with_levels(&[])
    }

    pub fn fit_with_levels(&self, columns: &[usize]) -> GaussianProcessRegressor {
        GaussianProcessRegressor::automatic().categorical(columns).fit(&self.x, &self.y).unwrap()
    }

    /// Of the model's 95% intervals.
    pub fn coverage(&self, gp: &GaussianProcessRegressor) -> f64 {
        gp.predict(&self.x).unwrap().score(&self.y).unwrap().coverage(0.95).unwrap()
    }

    pub fn rmse(&self, gp: &GaussianProcessRegressor) -> f64 {
        gp.predict(&self.x).unwrap().score(&self.y).unwrap().rmse
    }
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = Vec::from_iter(values);
    values.iter().sum::<f64>() / values.len() as f64
}

/// What the report says that the fit chose.
pub fn chosen(gp: &GaussianProcessRegressor) -> String {
    gp.report().chosen.join(" ")
}

pub fn noise_deviation(gp: &GaussianProcessRegressor, point: &[f64]) -> f64 {
    let at = gp.predict_one(point).unwrap();
    (at.observation_variance() - at.latent_variance()).sqrt()
}

pub fn covers(interval: Interval<f64>, value: f64) -> bool {
    (interval.lower..=interval.upper).contains(&value)
}
