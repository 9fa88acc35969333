//! A function drawn from a kernel's prior, as a sum of random features (Rahimi and Recht 2007).
//!
//! The expression is multiplied out into products of single kernels. In each product the stationary
//! factors add up their frequencies, and every other factor multiplies each wave by a function of its own.

use std::any::Any;
use std::f64::consts::TAU;

use faer::Mat;
use nalgebra::DMatrix;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand_distr::StandardNormal;

use super::basis::GroupDraws;
use super::coordinate::Coordinate;
use super::expression::{self, Node, node};
use super::places::distance_of;
use super::spectrum::draw_wave;
use super::{Categorical, Coregion, Group, Kernel, Linear, Points, Polynomial, Product};
use super::{Smooth, Spatial, Sum};
use crate::error::{Error, Result};
use crate::numerics::matrix::{column, product};
use crate::numerics::pivoted::{Candidate, Pivoted, ROUNDING};
use crate::numerics::simd;

/// The waves in each product. Every draw has its own, so their errors average out over draws.
const WAVES: usize = 1024;

/// The most single kernels that multiplying out may give.
const MOST_FACTORS: usize = 1024;

/// A single kernel, and the columns of x that it sees.
type Leaf<'a> = (&'a dyn Kernel, Vec<usize>);

fn cannot_draw(kernel: &dyn Kernel) -> Error {
    Error::NoFunctionDraws { kernel: kernel.to_string() }
}

fn multiplied_out<'a>(kernel: &'a dyn Kernel, columns: &[usize]) -> Result<Vec<Vec<Leaf<'a>>>> {
    let multiply = |factors: &mut dyn Iterator<Item = &'a dyn Kernel>| {
        let mut products = vec![Vec::new()];
        for factor in factors {
            let terms = multiplied_out(factor, columns)?;
            products = Vec::from_iter(products.iter().flat_map(|left: &Vec<_>| {
                terms.iter().map(move |right| [&left[..], right].concat())
            }));
            if products.iter().map(Vec::len).sum::<usize>() > MOST_FACTORS {
                return Err(cannot_draw(kernel));
            }
        }
        Ok(products)
    };
    match node(kernel) {
        Node::Leaf if kernel.uniform_value() == Some(0.0) => Ok(Vec::new()),
        Node::Leaf => Ok(vec![vec![(kernel, columns.to_vec())]]),
        Node::Sum(terms) => Ok(terms
            .iter()
            .map(|term| multiplied_out(&**term, columns))
            .collect::<Result<Vec<_>>>()?
            .concat()),
        Node::Product(factors) => multiply(&mut factors.iter().map(|factor| &**factor)),
        Node::Power { base, exponent }
            if exponent.fract() == 0.0 && exponent <= MOST_FACTORS as f64 =>
        {
            multiply(&mut std::iter::repeat_n(base, exponent as usize))
        }
        Node::Power { .. } => Err(cannot_draw(kernel)),
        Node::Columns { inner, columns: chosen } => {
            multiplied_out(inner, &Vec::from_iter(chosen.iter().map(|&j| columns[j])))
        }
    }
}

/// A factor that is not stationary. It has a value for each wave.
#[derive(Debug, Clone)]
enum Modulation {
    /// A row for each wave: its slope along each column of x, and then its intercept.
    Plane(Mat<f64>),
    Group(GroupDraws),
    Output {
        kernel: Coregion,
        columns: Vec<usize>,
    },
    /// A column of `values` for each listed level, and a last for what all other levels share.
    Level {
        column: usize,
        levels: Vec<f64>,
        values: Mat<f64>,
        own_deviation: f64,
        seed: u64,
    },
}

impl Modulation {
    fn plane(
        columns: &[usize],
        dimensions: usize,
        slope_variance: f64,
        offset: f64,
        random: &mut Random,
    ) -> Self {
        let mut plane = Mat::zeros(WAVES, dimensions + 1);
        for (j, variance) in
            columns.iter().map(|&j| (j, slope_variance)).chain([(dimensions, offset)])
        {
            plane.col_mut(j).iter_mut().for_each(|entry| {
                *entry += variance.sqrt() * random.sample::<f64, _>(StandardNormal)
            });
        }
        Self::Plane(plane)
    }

    fn level(kernel: &Categorical, columns: &[usize], random: &mut Random) -> Self {
        // NaN equals no level, nor itself, so it stands for what the levels that are not listed share.
        let (labels, own) = ([kernel.levels(), &[f64::NAN]].concat(), kernel.column());
        let points = DMatrix::from_fn(labels.len(), own + 1, |i, _| labels[i]);
        let covariance = super::tiles::matrix(kernel, (&points).into(), (&points).into());
        let shared = covariance[(labels.len() - 1, labels.len() - 1)];
        let candidate =
            |i: usize| Candidate { variance: covariance[(i, i)], floor: ROUNDING, weight: 1.0 };
        let mut pivoted = Pivoted::new(&Vec::from_iter((0..labels.len()).map(candidate)));
        pivoted.grow(usize::MAX, |j, out| out.copy_from_slice(column(covariance.as_ref(), j)));
        let normals =
            Mat::from_fn(WAVES, pivoted.factor().ncols(), |_, _| random.sample(StandardNormal));
        let values = product(normals.as_ref(), pivoted.factor().transpose());
        Self::Level {
            column: columns[own],
            levels: kernel.levels().to_vec(),
            values,
            own_deviation: (1.0 - shared).sqrt(),
            seed: random.random(),
        }
    }

    fn values(&self, point: &[f64]) -> Vec<f64> {
        match self {
            Self::Plane(plane) => affine(plane, point),
            Self::Group(draws) => draws.values(point),
            Self::Output { kernel, columns } => {
                let seen = Vec::from_iter(columns.iter().map(|&j| point[j]));
                vec![kernel.weights(Points::single(&seen))[0]; WAVES]
            }
            Self::Level { column: j, levels, values, own_deviation, seed } => {
                let listed = levels.iter().position(|level| *level == point[*j]);
                let mut values = column(values.as_ref(), listed.unwrap_or(levels.len())).to_vec();
                if listed.is_none() {
                    let mut random: Random =
                        rand::SeedableRng::seed_from_u64(seed ^ (point[*j] + 0.0).to_bits());
                    values.iter_mut().for_each(|value| {
                        *value += if random.random() { *own_deviation } else { -own_deviation }
                    });
                }
                values
            }
        }
    }
}

/// Each row's slopes times the point, plus its last entry.
fn affine(rows: &Mat<f64>, point: &[f64]) -> Vec<f64> {
    let mut values = column(rows.as_ref(), point.len()).to_vec();
    simd::run(
        #[inline(always)]
        || {
            point
                .iter()
                .enumerate()
                .for_each(|(j, &x)| simd::add_scaled(&mut values, x, column(rows.as_ref(), j)))
        },
    );
    values
}

#[derive(Debug, Clone)]
struct FeatureProduct {
    /// A row for each wave: its turns for each unit of each column, and then its phase.
    turns: Mat<f64>,
    amplitudes: Vec<f64>,
    factors: Vec<Modulation>,
}

impl FeatureProduct {
    fn new(leaves: &[Leaf<'_>], dimensions: usize, random: &mut Random) -> Result<Self> {
        let turns = Mat::from_fn(WAVES, dimensions + 1, |_, j| {
            if j == dimensions { random.random() } else { 0.0 }
        });
        let mut term = Self {
            turns,
            amplitudes: vec![(2.0 / WAVES as f64).sqrt(); WAVES],
            factors: Vec::new(),
        };
        for (kernel, columns) in leaves {
            let (any, first) =
                (*kernel as &dyn Any, kernel.hyperparameters().first().map_or(0.0, |p| p.value()));
            if any.is::<Linear>() {
                term.factors.push(Modulation::plane(columns, dimensions, first, 0.0, random));
            } else if any.is::<Polynomial>() {
                let degree = kernel.settings()[0] as usize;
                term.factors.extend(
                    (0..degree).map(|_| Modulation::plane(columns, dimensions, 1.0, first, random)),
                );
            } else if let Some(kernel) = any.downcast_ref::<Coregion>() {
                term.factors
                    .push(Modulation::Output { kernel: kernel.clone(), columns: columns.clone() });
            } else if let Some(kernel) = any.downcast_ref::<Categorical>() {
                term.factors.push(Modulation::level(kernel, columns, random));
            } else if let Some(group) = Group::of(*kernel) {
                term.factors
                    .push(Modulation::Group(GroupDraws::new(group, columns, WAVES, random)));
            } else {
                term.add_waves(*kernel, columns, random).ok_or_else(|| cannot_draw(*kernel))?;
            }
        }
        Ok(term)
    }

    fn add_waves(
        &mut self,
        kernel: &dyn Kernel,
        columns: &[usize],
        random: &mut Random,
    ) -> Option<()> {
        for i in 0..WAVES {
            let (wave, sign) = (
                draw_wave(kernel, columns.len(), random)?,
                if random.random() { 1.0 } else { -1.0 },
            );
            self.amplitudes[i] *= wave.weight.sqrt();
            columns
                .iter()
                .zip(wave.frequency)
                .for_each(|(&j, frequency)| self.turns[(i, j)] += sign * frequency / TAU);
        }
        Some(())
    }

    /// The amplitudes times every factor but the one at `skipped`.
    fn amplitudes_at(&self, point: &[f64], skipped: Option<usize>) -> Vec<f64> {
        let mut amplitudes = self.amplitudes.clone();
        for (_, factor) in self.factors.iter().enumerate().filter(|(i, _)| Some(*i) != skipped) {
            amplitudes
                .iter_mut()
                .zip(factor.values(point))
                .for_each(|(amplitude, value)| *amplitude *= value);
        }
        amplitudes
    }

    /// Each wave's cosine, `lead` turns ahead, times its weight.
    fn waves(&self, shifted: &[f64], lead: f64, weights: &[f64]) -> (Vec<f64>, f64) {
        let mut waves = affine(&self.turns, shifted);
        let [total] = simd::update_and_sum(
            &mut waves,
            weights,
            #[inline(always)]
            |wave, weight, math| {
                *wave = weight * math.half_angle(*wave + lead).whole_cos();
                [*wave]
            },
        );
        (waves, total)
    }
}

#[derive(Debug, Clone)]
pub struct PriorFunction {
    terms: Vec<FeatureProduct>,
    /// A group that is a term by itself needs no waves, and is drawn exactly.
    groups: Vec<GroupDraws>,
    in_coordinates: Vec<InCoordinates>,
    /// Phases are counted from here, which keeps the digits of inputs with a large offset.
    origin: Vec<f64>,
}

/// A term that is stationary only in coordinates of its own. Its function sees them after the columns.
#[derive(Debug, Clone)]
struct InCoordinates {
    coordinates: Vec<Coordinate>,
    function: PriorFunction,
}

impl InCoordinates {
    /// `None` if no factor of the term has such coordinates.
    fn of(term: &dyn Kernel, origin: &[f64], random: &mut Random) -> Option<Result<Self>> {
        let factors = match node(term) {
            Node::Product(factors) => factors.to_vec(),
            _ => vec![term.boxed()],
        };
        let (columns, mut coordinates) = (Vec::from_iter(0..origin.len()), Vec::new());
        factors.iter().find_map(|factor| distance_of(&**factor))?;
        let kernel = Product::new(factors.iter().map(|factor| {
            let (factor, first) = (&**factor, origin.len() + coordinates.len());
            let own = distance_of(factor).into_iter().flat_map(|it| it.coordinates);
            coordinates.extend(own.map(|it| it.coordinate));
            (Smooth::of(factor).map(|it| it.expanded(first).boxed()))
                .or_else(|| Spatial::of(factor).map(|it| it.expanded(first).boxed()))
                .unwrap_or_else(|| factor.on_columns(&columns).boxed())
        }));
        let function = PriorFunction::new(&kernel, Self::point(&coordinates, origin), random);
        Some(function.map(|function| Self { coordinates, function }))
    }

    fn point(coordinates: &[Coordinate], raw: &[f64]) -> Vec<f64> {
        raw.iter().copied().chain(coordinates.iter().map(|it| it.at(|j| raw[j]))).collect()
    }

    fn value(&self, raw: &[f64]) -> f64 {
        self.function.value(&Self::point(&self.coordinates, raw))
    }

    fn add_gradient(&self, raw: &[f64], gradient: &mut [f64]) {
        let mut slopes = vec![0.0; raw.len() + self.coordinates.len()];
        self.function.add_gradient(&Self::point(&self.coordinates, raw), &mut slopes);
        let (by_column, by_coordinate) = slopes.split_at(raw.len());
        simd::add_scaled(gradient, 1.0, by_column);
        for (coordinate, &slope) in self.coordinates.iter().zip(by_coordinate) {
            coordinate.add_gradient(raw, slope, gradient);
        }
    }
}

impl PriorFunction {
    pub fn new(kernel: &dyn Kernel, origin: Vec<f64>, random: &mut Random) -> Result<Self> {
        let (mut terms, mut groups, mut in_coordinates, mut others) =
            (vec![], vec![], vec![], vec![]);
        for term in expression::terms(kernel) {
            match InCoordinates::of(term, &origin, random) {
                Some(term) => in_coordinates.push(term?),
                None => others.push(term),
            }
        }
        for leaves in multiplied_out(&Sum::new(others), &Vec::from_iter(0..origin.len()))? {
            if let [(leaf, columns)] = &leaves[..]
                && let Some(group) = Group::of(*leaf)
            {
                groups.push(GroupDraws::new(group, columns, 1, random));
            } else {
                terms.push(FeatureProduct::new(&leaves, origin.len(), random)?);
            }
        }
        Ok(Self { terms, groups, in_coordinates, origin })
    }

    fn shifted(&self, point: &[f64]) -> Vec<f64> {
        point.iter().zip(&self.origin).map(|(x, origin)| x - origin).collect()
    }

    /// The part of the value that comes from groups of basis functions.
    pub fn value_of_groups(&self, point: &[f64]) -> f64 {
        self.groups.iter().flat_map(|group| group.values(point)).sum()
    }

    pub fn value(&self, point: &[f64]) -> f64 {
        let shifted = self.shifted(point);
        self.terms
            .iter()
            .map(|term| term.waves(&shifted, 0.0, &term.amplitudes_at(point, None)).1)
            .chain(self.groups.iter().flat_map(|group| group.values(point)))
            .chain(self.in_coordinates.iter().map(|it| it.value(point)))
            .sum()
    }

    pub fn add_gradient(&self, point: &[f64], gradient: &mut [f64]) {
        let shifted = self.shifted(point);
        let add = |gradient: &mut [f64], scale: f64, slopes: &Mat<f64>, weights: &[f64]| {
            gradient.iter_mut().enumerate().for_each(|(j, sum)| {
                *sum += scale * simd::dot(column(slopes.as_ref(), j), weights)
            });
        };
        for term in &self.terms {
            // The derivative of a cosine is the cosine a quarter of a turn ahead.
            let (ahead, _) = term.waves(&shifted, 0.25, &term.amplitudes_at(point, None));
            add(gradient, TAU, &term.turns, &ahead);
            for (i, factor) in term.factors.iter().enumerate() {
                let others = || term.waves(&shifted, 0.0, &term.amplitudes_at(point, Some(i))).0;
                match factor {
                    Modulation::Plane(plane) => add(gradient, 1.0, plane, &others()),
                    Modulation::Group(draws) => draws.add_gradient(point, &others(), gradient),
                    Modulation::Output { .. } | Modulation::Level { .. } => {}
                }
            }
        }
        self.groups.iter().for_each(|group| group.add_gradient(point, &[1.0], gradient));
        self.in_coordinates.iter().for_each(|term| term.add_gradient(point, gradient));
    }
}
