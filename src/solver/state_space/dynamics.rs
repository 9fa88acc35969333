//! A kernel as one linear system: f(t) = u(t)·x(t), for a state x that is Markov and stationary.
//!
//! Each term of the kernel has an independent copy of its process for each of its features, and u
//! holds the feature at the first state of that copy.

use std::ops::Range;

use super::features::{Features, Fourier};
use super::lanes::{BLOCK, Lanes, table};
use super::layout::{Pattern, SparseEntry};
use super::matern::Matern;
use super::process::{Cell, Process};
use crate::kernel::damping::Damping;
use crate::kernel::markov::{Part, Primitive};
use crate::kernel::{Kernel, Points, expression};
use crate::solver::system::Signal;

/// A row takes time as the square of the states. Beyond this many, a long series would take hours.
const MOST_STATES: usize = 320;

/// variance × features × process.
#[derive(Debug, Clone)]
pub struct Term {
    pub parts: Vec<Part>,
    pub variance: f64,
    pub process: Process,
    pub features: Features,
    pub spans: Spans,
}

/// Where a term lies in the state and in each table.
#[derive(Debug, Clone, Default)]
pub struct Spans {
    pub states: Range<usize>,
    pub transitions: Range<usize>,
    pub noise: Range<usize>,
    pub features: Range<usize>,
}

#[derive(Debug, Clone)]
pub struct Dynamics {
    /// The column of x that holds the time.
    pub column: usize,
    pub terms: Vec<Term>,
    pub pattern: Pattern,
}

/// The system at some times, each a gap after another.
#[derive(Debug, Clone)]
pub struct Tables {
    pub times: Lanes,
    pub gaps: Lanes,
    pub transitions: Vec<Lanes>,
    pub features: Vec<Lanes>,
}

impl Term {
    fn new(parts: Vec<Part>, negligible: &dyn Fn() -> f64) -> Option<Self> {
        let (mut scale, mut process, mut features) = (1.0, Process::Constant, Features::One);
        for &Part { primitive, first, .. } in &parts {
            match primitive {
                Primitive::Constant { variance } => scale *= variance,
                Primitive::Linear { variance } => {
                    (scale, features) = (scale * variance, features.times(Features::Time));
                }
                Primitive::Cosine { period } => {
                    features = features.times(Features::Fourier(Fourier::cosine(period, first?)));
                }
                Primitive::Periodic { length_scale, period } => {
                    let fourier = Fourier::periodic(length_scale, period, first?, negligible())?;
                    features = features.times(Features::Fourier(fourier));
                }
                Primitive::Harmonics { count, shares, period } => {
                    let fourier = Fourier::season(count, shares, period, first?);
                    features = features.times(Features::Fourier(fourier));
                }
                Primitive::Matern { derivatives, length_scale } => {
                    let matern = Matern::new(derivatives, length_scale);
                    process = process.times(Process::Matern { matern, first });
                }
                Primitive::Oscillator { period, quality } => {
                    let damping = Damping::new(period, quality);
                    process = process.times(Process::Oscillator { damping, first });
                }
            }
            if process.states() * features.count() > MOST_STATES {
                return None;
            }
        }
        Some(Self { parts, variance: scale, process, features, spans: Spans::default() })
    }

    /// Takes its place after another term, and adds itself to the pattern.
    fn place(&mut self, previous: &Spans, pattern: &mut Pattern) {
        let (size, copies) = (self.process.states(), self.features.count());
        let (transitions, noise) = (self.process.transition_cells(), self.process.noise_cells());
        let after = |span: &Range<usize>, length| span.end..span.end + length;
        self.spans = Spans {
            states: after(&previous.states, size * copies),
            transitions: after(&previous.transitions, transitions.len()),
            noise: after(&previous.noise, noise.len()),
            features: after(&previous.features, copies),
        };
        for start in self.spans.states.clone().step_by(size) {
            let link = |(cell, entry): (&Cell, usize)| SparseEntry {
                row: start + cell.row,
                column: start + cell.column,
                entry,
            };
            pattern
                .transitions
                .extend(transitions.iter().zip(previous.transitions.end..).map(link));
            pattern.noise.extend(noise.iter().zip(previous.noise.end..).map(link));
            pattern
                .stationary
                .extend(noise.iter().map(|&it| self.variance * self.process.covariance(it)));
            pattern.observed.push(start);
        }
        pattern.states = self.spans.states.end;
        pattern.has_features |= !matches!(self.features, Features::One);
    }
}

impl Dynamics {
    /// Harmonics below the `negligible` share of their kernel's variance are left out.
    pub fn new(kernel: &dyn Kernel, columns: usize, negligible: &dyn Fn() -> f64) -> Option<Self> {
        let form = kernel.markov_form()?;
        let column = form.column(columns)?;
        let mut dynamics = Self { column, terms: Vec::new(), pattern: Pattern::default() };
        for parts in form.terms {
            let mut term = Term::new(parts, negligible)?;
            term.place(&dynamics.last_spans(), &mut dynamics.pattern);
            dynamics.terms.push(term);
            if dynamics.pattern.states > MOST_STATES {
                return None;
            }
        }
        Some(dynamics)
    }

    /// The time of each point, in their order.
    pub fn times<'a>(&self, points: Points<'a>) -> &'a [f64] {
        points.coordinate(self.column)
    }

    /// Whether the state never changes, so that the kernel has a finite rank.
    pub fn is_static(&self) -> bool {
        self.terms.iter().all(|term| matches!(term.process, Process::Constant))
    }

    fn last_spans(&self) -> Spans {
        self.terms.last().map(|term| term.spans.clone()).unwrap_or_default()
    }

    pub fn tables(&self) -> Tables {
        let Spans { transitions, features, .. } = self.last_spans();
        Tables {
            times: [0.0; BLOCK],
            gaps: [0.0; BLOCK],
            transitions: table(transitions.end),
            features: table(features.end),
        }
    }

    /// Completes the transitions from the gaps.
    pub fn fill_transitions(&self, tables: &mut Tables) {
        for Term { process, spans, .. } in &self.terms {
            process
                .fill_transitions(&tables.gaps, &mut tables.transitions[spans.transitions.clone()]);
        }
    }

    /// Completes the tables from their times and gaps, and writes the covariance that each gap adds.
    pub fn fill_with_noise(&self, tables: &mut Tables, out: &mut [Lanes]) {
        self.fill_transitions(tables);
        self.fill_features(tables);
        for Term { process, variance, spans, .. } in &self.terms {
            let transitions = &tables.transitions[spans.transitions.clone()];
            process.fill_noise(&tables.gaps, transitions, *variance, &mut out[spans.noise.clone()]);
        }
    }

    pub fn noise_table(&self) -> Vec<Lanes> {
        table(self.last_spans().noise.end)
    }

    /// Completes the features from the times.
    pub fn fill_features(&self, tables: &mut Tables) {
        for Term { features, spans, .. } in &self.terms {
            features.fill(&tables.times, &mut tables.features[spans.features.clone()]);
        }
    }

    /// Completes the tables with the derivatives by time: of the transitions over no gap, which are
    /// the drift F, and of the features.
    pub fn fill_slopes(&self, tables: &mut Tables) {
        for Term { process, features, spans, .. } in &self.terms {
            process.fill_drift(&mut tables.transitions[spans.transitions.clone()]);
            features.fill_slopes(&tables.times, &mut tables.features[spans.features.clone()]);
        }
    }

    /// The terms that do not belong to this part of the kernel that it was made from.
    pub fn terms_outside(&self, kernel: &dyn Kernel, signal: Signal) -> Vec<&Term> {
        let Signal::Term(index) = signal else { return Vec::new() };
        // A term of the kernel that contains a sum multiplies out to several here.
        let count = |term: &&dyn Kernel| term.markov_form().map_or(0, |form| form.terms.len());
        let of_kernel = expression::terms(kernel);
        let (before, rest) = self.terms.split_at(of_kernel[..index].iter().map(count).sum());
        before.iter().chain(&rest[count(&of_kernel[index])..]).collect()
    }
}
