//! What the recursions read and write for one block of rows.

use super::dynamics::Tables;
use super::lanes::{BLOCK, Lanes};

/// A symmetric matrix and then a vector for each column, as a layout arranges them.
///
/// Going forwards they are the state's covariance P and means, given the rows so far. Going
/// backwards they are N = UᵀK⁻¹U and UᵀK⁻¹B, where U takes the state to the rows still to come.
pub type State = Vec<f64>;

/// Lanes past the end of the series have no gap and infinite noise, so they change nothing.
#[derive(Debug, Clone)]
pub struct Block {
    pub tables: Tables,
    /// Q for each transition.
    pub process_noise: Vec<Lanes>,
    /// The variance of each row's noise.
    pub noise: Lanes,
    /// B at first, its innovations after the filter, and K⁻¹B in the end.
    pub columns: Vec<Lanes>,
    /// The variances of the innovations, which are the pivots of K.
    pub innovation_variances: Lanes,
    /// The diagonal of K⁻¹.
    pub inverse_diagonal: Lanes,
    /// For each row, the Kalman gain. Empty unless the block is to be smoothed.
    pub gains: Vec<f64>,
    /// For each row, the state after the previous one, with the explained covariance S = Π − P in
    /// place of P. Empty unless it is wanted.
    pub past: Vec<f64>,
    /// For each row, the backward state from it on. Empty unless it is wanted.
    pub future: Vec<f64>,
    /// For each row, its column of UᵀK⁻¹ for the state after the previous row. Goes with `future`.
    pub responses: Vec<f64>,
}

/// The derivatives of the likelihood with respect to a block's tables, where the covariance of rows
/// i > j is uᵢᵀAᵢ⋯Aⱼ₊₁vⱼ and v = Πu.
pub struct Adjoints {
    /// How many times K⁻¹ enters the weights.
    pub targets: usize,
    pub transitions: Vec<Lanes>,
    /// For each state, by v.
    pub as_earlier: Vec<Lanes>,
    /// For each feature, by u. Filled only if there are features.
    pub as_later: Vec<Lanes>,
}

/// One row's part of a record that has an equal part for each lane.
#[inline(always)]
pub fn row_of(record: &[f64], lane: usize) -> &[f64] {
    let length = record.len() / BLOCK;
    &record[lane * length..][..length]
}
