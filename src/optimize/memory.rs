//! The limited-memory BFGS matrix in compact form (Byrd, Lu, Nocedal and Zhu, section 3).
//!
//! With k steps as the columns of S and their gradient changes as the columns of Y,
//!
//! ```text
//! B = θI − W M Wᵀ,    W = [Y  θS],    M⁻¹ = [ −D   Lᵀ   ]
//!                                           [  L   θSᵀS ]
//! ```
//!
//! where D is the diagonal of SᵀY and L its strict lower triangle. Scaling both halves of a pair
//! alike leaves B as it is, so each is scaled to sᵀy = 1, which makes D = I.
//!
//! A *short* vector has 2k entries, one for each column of W.

use super::linear::{Indefinite, Ldl, all_finite, dot, max_norm};
use super::outcome::Point;
use crate::numerics::simd::add_scaled;

/// Pairs older than this save few evaluations, and the cost of an iteration grows as k³.
const PAIRS_PER_VARIABLE: usize = 4;

/// The range of θ in which products of stored pairs are far from overflow and underflow.
const SAFE_THETA: std::ops::Range<f64> = 1e-100..1e100;

/// A running sum that shrinks by this factor has lost half its digits, and is computed afresh.
pub(super) const CANCELLATION: f64 = 1e-8;

#[derive(Debug, Default)]
struct Pair {
    s: Vec<f64>,
    y: Vec<f64>,
    /// With each older pair, oldest first, and last with itself.
    products: Vec<Products>,
    /// How many held variables have a nonzero entry in `s`.
    held_moves: usize,
    /// The largest that this pair's own `free_yy` has been since it was computed afresh.
    peak_free_yy: f64,
}

/// Inner products of two pairs, the newer one's vector named first: over all variables, over those
/// held at a bound, or over the free ones.
#[derive(Debug, Clone, Copy)]
struct Products {
    ss: f64,
    sy: f64,
    held_ss: f64,
    held_sy: f64,
    free_ys: f64,
    free_yy: f64,
}

/// The sizes of the first stored step and gradient change. Measuring in them keeps B near 1,
/// whatever the scales of x and f.
#[derive(Debug, Clone, Copy)]
struct Units {
    length: f64,
    gradient: f64,
}

#[derive(Debug)]
pub(super) struct Memory {
    capacity: usize,
    /// Oldest first.
    pairs: Vec<Pair>,
    theta: f64,
    units: Units,
    /// The variables that the products count as held.
    held: Vec<bool>,
    /// θSᵀS + LLᵀ, the Schur complement of −D in M⁻¹.
    schur: Ldl,
    reduced: Ldl,
    // Storage kept between iterations.
    spare: Pair,
    free_y: Vec<f64>,
    moved_and_held: Vec<usize>,
}

impl Memory {
    pub fn new(variables: usize, capacity: usize) -> Self {
        Self {
            capacity: capacity.min(PAIRS_PER_VARIABLE * variables),
            pairs: Vec::new(),
            theta: 1.0,
            units: Units { length: 1.0, gradient: 1.0 },
            held: vec![false; variables],
            schur: Ldl::default(),
            reduced: Ldl::default(),
            spare: Pair::default(),
            free_y: vec![0.0; variables],
            moved_and_held: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    pub fn theta(&self) -> f64 {
        self.theta
    }

    /// Converts a gradient to the units of B times x. The cap only shortens the step, and keeps
    /// it finite.
    pub fn in_model_units(&self, gradient: f64) -> f64 {
        (gradient / self.units.gradient * self.units.length).min(1e300)
    }

    pub fn clear(&mut self) {
        self.pairs.clear();
    }

    pub fn forget_oldest(&mut self) {
        self.spare = self.pairs.remove(0);
        for pair in &mut self.pairs {
            pair.products.remove(0);
        }
    }

    /// Stores the step between two points, unless f does not curve upwards along it.
    pub fn learn(&mut self, from: &Point, to: &Point) {
        let Pair { s, y, .. } = &mut self.spare;
        set_difference(s, &to.x, &from.x);
        set_difference(y, &to.gradient, &from.gradient);
        let own = Units { length: max_norm(s), gradient: max_norm(y) };
        s.iter_mut().for_each(|s| *s /= own.length);
        y.iter_mut().for_each(|y| *y /= own.gradient);
        let sy = dot(s, y);
        let rounding = f64::EPSILON * dot(s, &from.gradient).abs() / own.gradient;
        if sy.is_nan() || sy <= rounding {
            return;
        }

        // θ stands in for the curvature among the variables that move. The gradient of one that
        // rests on a bound says nothing about that, and would shorten every step.
        for ((moving_y, &s), &y) in self.free_y.iter_mut().zip(&*s).zip(&*y) {
            *moving_y = if s == 0.0 { 0.0 } else { y };
        }
        let own_theta = dot(&self.free_y, &self.free_y) / sy;
        let mut ratio = (own.gradient / self.units.gradient) / (own.length / self.units.length);
        if self.pairs.is_empty() || !SAFE_THETA.contains(&(own_theta * ratio)) {
            self.pairs.clear();
            (self.units, ratio) = (own, 1.0);
        }
        self.theta = own_theta * ratio;
        let factor = (sy * ratio).sqrt().recip();
        s.iter_mut().for_each(|s| *s *= factor);
        y.iter_mut().for_each(|y| *y *= factor * ratio);

        let pair = std::mem::take(&mut self.spare);
        if self.pairs.len() == self.capacity {
            self.forget_oldest();
        }
        self.pairs.push(pair);
        self.compute_products(self.pairs.len() - 1);
    }

    fn compute_products(&mut self, index: usize) {
        let mut products = std::mem::take(&mut self.pairs[index].products);
        let Pair { s, y, .. } = &self.pairs[index];
        for ((free_y, &y), &held) in self.free_y.iter_mut().zip(y).zip(&self.held) {
            *free_y = if held { 0.0 } else { y };
        }
        self.moved_and_held.clear();
        self.moved_and_held.extend((0..s.len()).filter(|&i| self.held[i] & (s[i] != 0.0)));
        let held_dot = |other: &[f64]| self.moved_and_held.iter().map(|&i| s[i] * other[i]).sum();

        products.clear();
        products.extend(self.pairs[..=index].iter().map(|older| Products {
            ss: dot(s, &older.s),
            free_ys: dot(&self.free_y, &older.s),
            held_ss: held_dot(&older.s),
            sy: dot(s, &older.y),
            free_yy: dot(&self.free_y, &older.y),
            held_sy: held_dot(&older.y),
        }));
        let pair = &mut self.pairs[index];
        pair.held_moves = self.moved_and_held.len();
        pair.peak_free_yy = products[index].free_yy;
        pair.products = products;
    }

    /// Brings the products up to date with a new set of held variables, at O(k²) for each change.
    pub fn hold(&mut self, held: &[bool]) {
        if self.held == held {
            return;
        }
        let mut row = Vec::new();
        for (variable, &now_held) in held.iter().enumerate() {
            if std::mem::replace(&mut self.held[variable], now_held) == now_held {
                continue;
            }
            let sign = if now_held { 1.0 } else { -1.0 };
            row.clear();
            row.extend(self.pairs.iter().map(|pair| (pair.s[variable], pair.y[variable])));
            for (index, (pair, &(s, y))) in self.pairs.iter_mut().zip(&row).enumerate() {
                for (products, &(older_s, older_y)) in pair.products.iter_mut().zip(&row) {
                    products.held_ss += sign * s * older_s;
                    products.held_sy += sign * s * older_y;
                    products.free_ys -= sign * y * older_s;
                    products.free_yy -= sign * y * older_y;
                }
                if s != 0.0 {
                    pair.held_moves =
                        if now_held { pair.held_moves + 1 } else { pair.held_moves - 1 };
                }
                pair.peak_free_yy = pair.peak_free_yy.max(pair.products[index].free_yy);
            }
        }
        let cancelled = |(index, pair): (usize, &Pair)| {
            pair.products[index].free_yy < CANCELLATION * pair.peak_free_yy
        };
        if self.pairs.iter().enumerate().any(cancelled) {
            (0..self.pairs.len()).for_each(|index| self.compute_products(index));
        }
    }

    /// `short = Wᵀ long`.
    pub fn contract(&self, long: &[f64], short: &mut Vec<f64>) {
        short.clear();
        short.extend(self.pairs.iter().map(|pair| dot(&pair.y, long)));
        short.extend(self.pairs.iter().map(|pair| self.theta * dot(&pair.s, long)));
    }

    /// `long += W short / θ`.
    pub fn expand(&self, short: &[f64], long: &mut [f64]) {
        let (for_y, for_s) = short.split_at(self.pairs.len());
        for ((pair, for_y), for_s) in self.pairs.iter().zip(for_y).zip(for_s) {
            let for_y = for_y / self.theta;
            for ((long, y), s) in long.iter_mut().zip(&pair.y).zip(&pair.s) {
                *long += for_y * y + for_s * s;
            }
        }
    }

    /// `short += factor ·` the row of W for one variable.
    pub fn add_row(&self, short: &mut [f64], factor: f64, variable: usize) {
        let (for_y, for_s) = short.split_at_mut(self.pairs.len());
        for ((pair, for_y), for_s) in self.pairs.iter().zip(for_y).zip(for_s) {
            *for_y += factor * pair.y[variable];
            *for_s += factor * self.theta * pair.s[variable];
        }
    }

    /// Prepares for [`apply_middle`](Self::apply_middle). Needed whenever the pairs have changed.
    pub fn factorize_middle(&mut self) -> Result<(), Indefinite> {
        self.schur.factorize(self.pairs.len(), 0, |row, column| {
            let (newer, older) = (&self.pairs[row].products, &self.pairs[column].products);
            let lower: f64 = newer.iter().zip(&older[..column]).map(|(a, b)| a.sy * b.sy).sum();
            self.theta * newer[column].ss + lower
        })
    }

    /// `short = M short`.
    pub fn apply_middle(&self, short: &mut [f64]) {
        let (for_y, for_s) = short.split_at_mut(self.pairs.len());
        for (index, pair) in self.pairs.iter().enumerate() {
            for_s[index] += weighted_sum(&pair.products[..index], for_y, |products| products.sy);
        }
        self.schur.solve(for_s);
        for (index, pair) in self.pairs.iter().enumerate() {
            for_y[index] = -for_y[index];
            for (for_y, products) in for_y[..index].iter_mut().zip(&pair.products) {
                *for_y += products.sy * for_s[index];
            }
        }
    }

    /// `short = K⁻¹ short`. With F the free variables, H the held ones, and R the upper triangle of
    /// SᵀY with its diagonal,
    ///
    /// ```text
    /// K = M⁻¹ − W_Fᵀ W_F / θ = [ −I − Y_Fᵀ Y_F / θ   (L_H − R_F)ᵀ ]
    ///                          [  L_H − R_F           θ S_Hᵀ S_H  ]
    /// ```
    pub fn solve_reduced(&mut self, short: &mut [f64]) -> Result<(), Indefinite> {
        if self.pairs.iter().all(|pair| pair.held_moves == 0) {
            self.solve_reduced_by_substitution(short);
        } else {
            let k = self.pairs.len();
            let products = |newer: usize, older: usize| &self.pairs[newer].products[older];
            self.reduced.factorize(2 * k, k, |row, column| {
                if row < k {
                    -f64::from(row == column) - products(row, column).free_yy / self.theta
                } else if column >= k {
                    self.theta * products(row - k, column - k).held_ss
                } else if row - k > column {
                    products(row - k, column).held_sy
                } else {
                    -products(column, row - k).free_ys
                }
            })?;
            self.reduced.solve(short);
        }
        if all_finite(short) { Ok(()) } else { Err(Indefinite) }
    }

    /// Once the held variables have settled, S_H = 0 and K is block triangular: O(k²), not O(k³).
    fn solve_reduced_by_substitution(&self, short: &mut [f64]) {
        short.iter_mut().for_each(|entry| *entry = -*entry);
        let (first, second) = short.split_at_mut(self.pairs.len());
        // R_F, whose diagonal is 1, takes the second half of the input to the first of the solution.
        for (index, pair) in self.pairs.iter().enumerate().rev() {
            let (older, own) = second.split_at_mut(index);
            for (older, products) in older.iter_mut().zip(&pair.products) {
                *older -= products.free_ys * own[0];
            }
        }
        add_scaled(first, -1.0, second);
        for (index, pair) in self.pairs.iter().enumerate() {
            first[index] -= weighted_sum(&pair.products, second, |p| p.free_yy) / self.theta;
            let weight = second[index] / self.theta;
            for (older, products) in first[..index].iter_mut().zip(&pair.products) {
                *older -= products.free_yy * weight;
            }
        }
        for (index, pair) in self.pairs.iter().enumerate() {
            first[index] -= weighted_sum(&pair.products[..index], first, |p| p.free_ys);
        }
        first.swap_with_slice(second);
    }
}

fn set_difference(difference: &mut Vec<f64>, a: &[f64], b: &[f64]) {
    difference.clear();
    difference.extend(a.iter().zip(b).map(|(a, b)| a - b));
}

fn weighted_sum(products: &[Products], weights: &[f64], pick: impl Fn(&Products) -> f64) -> f64 {
    products.iter().zip(weights).map(|(products, weight)| pick(products) * weight).sum()
}
