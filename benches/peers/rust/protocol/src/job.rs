//! A job, field for field as `protocol.py` writes it.

use std::path::PathBuf;

use serde::Deserialize;

use crate::Result;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Lml,
    SparseLml,
    Fit,
    SparseFit,
    Condition,
    PredictMean,
    Predict,
    Covariance,
    Draws,
    QueryGradient,
    LeaveOneOut,
    AddPoint,
    Report,
    Load,
    Minimize,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    Rbf,
    Matern,
    RationalQuadratic,
    Periodic,
    Cosine,
    Linear,
    Polynomial,
    Pairwise,
}

#[derive(Clone, Deserialize)]
pub struct Factor {
    pub family: Family,
    pub scales: Vec<f64>,
    pub parameter: f64,
    pub order: f64,
    pub held: bool,
}

#[derive(Clone, Deserialize)]
pub struct Term {
    pub variance: Option<f64>,
    pub factors: Vec<Factor>,
}

/// One row per point.
#[derive(Clone, Deserialize)]
pub struct Points(pub Vec<Vec<f64>>);

impl Points {
    /// The numbers of rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.0.len(), self.0.first().map_or(0, Vec::len))
    }

    pub fn column_major(&self) -> Vec<f64> {
        (0..self.shape().1).flat_map(|column| self.0.iter().map(move |row| row[column])).collect()
    }
}

#[derive(Clone, Deserialize)]
pub struct Job {
    pub operation: Operation,
    pub x: Points,
    pub y: Vec<f64>,
    pub terms: Vec<Term>,
    pub noise: f64,
    pub query: Points,
    pub inducing: Points,
    pub draws: usize,
    pub bounds: (f64, f64),
    pub solver: String,
    pub defaults: bool,
    pub budget: f64,
    pub folder: PathBuf,
}

impl Job {
    /// The kernel without its noise, from a library's own constructors.
    pub fn kernel<K>(
        &self,
        constant: impl Fn(f64) -> Result<K>,
        factor: impl Fn(&Factor) -> Result<K>,
        sum: fn(K, K) -> K,
        product: fn(K, K) -> K,
    ) -> Result<K> {
        let terms = self.terms.iter().map(|term| {
            let variance = term.variance.map(&constant);
            combine(variance.into_iter().chain(term.factors.iter().map(&factor)), product)
        });
        combine(terms, sum)
    }

    /// The job without its last observation, and that observation.
    pub fn split_last(&self) -> (Self, Points, Vec<f64>) {
        let mut rest = self.clone();
        let last = self.y.len() - 1;
        let (x, y) = (rest.x.0.split_off(last), rest.y.split_off(last));
        (rest, Points(x), y)
    }
}

fn combine<K>(kernels: impl Iterator<Item = Result<K>>, join: fn(K, K) -> K) -> Result<K> {
    kernels.reduce(|a, b| Ok(join(a?, b?))).ok_or("the kernel is empty")?
}
