//! Functions drawn from the prior of a group.

use faer::{Mat, MatRef};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::functions::BasisFunctions;
use super::group::Group;
use crate::kernel::Points;
use crate::numerics::matrix::{column, product};

/// Several independent draws.
#[derive(Debug, Clone)]
pub struct GroupDraws {
    functions: BasisFunctions,
    /// The columns of x that the group sees.
    columns: Vec<usize>,
    deviation: f64,
    /// A row for each draw. Offsets have none here, as any level may be asked for.
    coefficients: Mat<f64>,
    /// With a level, it gives that level's offsets.
    seed: u64,
}

impl GroupDraws {
    pub fn new(group: &Group, columns: &[usize], count: usize, random: &mut Random) -> Self {
        let (functions, deviation) = (group.functions().clone(), group.variance().sqrt());
        let listed = if functions.as_offsets().is_some() { 0 } else { functions.len() };
        let coefficients = normals(count, listed, deviation, random);
        Self {
            functions,
            columns: columns.to_vec(),
            deviation,
            coefficients,
            seed: random.random(),
        }
    }

    fn seen(&self, point: &[f64]) -> Vec<f64> {
        self.columns.iter().map(|&j| point[j]).collect()
    }

    /// The value of each draw.
    pub fn values(&self, point: &[f64]) -> Vec<f64> {
        let seen = self.seen(point);
        let values = match self.functions.as_offsets() {
            Some(offsets) => {
                let seed = self.seed ^ (seen[offsets.column] + 0.0).to_bits();
                normals(
                    self.coefficients.nrows(),
                    1,
                    self.deviation,
                    &mut Random::seed_from_u64(seed),
                )
            }
            None => {
                let functions = self.functions.at(Points::single(&seen));
                product(self.coefficients.as_ref(), functions.transpose())
            }
        };
        column(values.as_ref(), 0).to_vec()
    }

    /// Adds the gradient of a weighted sum of the draws.
    pub fn add_gradient(&self, point: &[f64], weights: &[f64], gradient: &mut [f64]) {
        if self.coefficients.ncols() == 0 {
            return;
        }
        let weights = MatRef::from_column_major_slice(weights, weights.len(), 1);
        let coefficients = product(self.coefficients.transpose(), weights);
        let slopes =
            product(self.functions.gradients(&self.seen(point)).as_ref(), coefficients.as_ref());
        self.columns.iter().zip(slopes.col(0).iter()).for_each(|(&j, slope)| gradient[j] += slope);
    }
}

fn normals(rows: usize, columns: usize, deviation: f64, random: &mut Random) -> Mat<f64> {
    Mat::from_fn(rows, columns, |_, _| deviation * random.sample::<f64, _>(StandardNormal))
}
