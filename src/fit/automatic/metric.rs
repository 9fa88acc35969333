//! Which rows lie near a suspect.

use nalgebra::DMatrix;

use super::context::{Context, SURROUNDING};
use crate::data::point;
use crate::kernel::{Categorical, Extent, Kernel, Kind, Product, Rbf, expression, places};
use crate::solver::nearest_rows;

/// The unit of distance along each column.
#[derive(Clone)]
pub struct Metric(pub Vec<Extent>);

impl Metric {
    pub fn of_deviations(context: Context<'_>) -> Self {
        let scales = context.inputs.columns.iter().enumerate();
        Self(Vec::from_iter(scales.map(|(j, scale)| match scale {
            Some(scale) => Extent::Length(scale.deviation),
            None if context.choices.outputs == Some(j) => Extent::Label,
            None => Extent::Ignored,
        })))
    }

    /// The kernel's shortest length along each column, with its labels.
    pub fn of_kernel(context: Context<'_>) -> Self {
        let (kernel, mut metric) = (&*context.model().kernel, Self::of_deviations(context));
        let along = expression::columns(kernel, &Vec::from_iter(0..metric.0.len()));
        let placed = places::placed(kernel);
        let unit = |j| placed.first().map_or(1.0, |it| it.place.unit_of(j));
        let mut lengths = vec![f64::MAX; metric.0.len()];
        for (p, column) in kernel.hyperparameters().into_iter().zip(along) {
            match (p.kind(), column.map(|j| (j, metric.0[j]))) {
                (Kind::Length { .. }, Some((j, Extent::Length(_)))) => {
                    lengths[j] = lengths[j].min(p.value() / unit(j));
                    metric.0[j] = Extent::Length(lengths[j]);
                }
                (Kind::Level { .. }, Some((j, _))) => metric.0[j] = Extent::Label,
                _ => {}
            }
        }
        metric
    }

    /// The columns along which it measures distance.
    pub fn columns(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&j| matches!(self.0[j], Extent::Length(_))).collect()
    }

    /// For a kernel that must ignore the other columns.
    pub fn lengths(&self) -> impl Iterator<Item = f64> {
        self.0.iter().map(|extent| if let Extent::Length(it) = *extent { it } else { 1e200 })
    }

    /// With its lengths multiplied by a factor. `None` if one of them vanishes or overflows.
    pub fn scaled(&self, factor: f64) -> Option<Self> {
        let scaled = |&extent: &Extent| match extent {
            Extent::Length(unit) => {
                (unit * factor).is_normal().then_some(Extent::Length(unit * factor))
            }
            other => Some(other),
        };
        self.0.iter().map(scaled).collect::<Option<_>>().map(Self)
    }

    pub fn distance(&self, x: &DMatrix<f64>, row: usize, point: &[f64]) -> f64 {
        let along = |(j, extent): (usize, &Extent)| match extent {
            Extent::Length(unit) => ((x[(row, j)] - point[j]) / unit).powi(2),
            Extent::Label | Extent::Ignored => 0.0,
        };
        self.0.iter().enumerate().map(along).sum::<f64>().sqrt()
    }

    pub fn has_labels_of(&self, x: &DMatrix<f64>, row: usize, point: &[f64]) -> bool {
        (0..point.len()).all(|j| self.0[j] != Extent::Label || x[(row, j)] == point[j])
    }

    /// For each of these rows, the nearest others that have its labels, the nearest first.
    pub fn surroundings(&self, x: &DMatrix<f64>, rows: &[usize]) -> Vec<Vec<usize>> {
        let labels = (0..x.ncols()).filter(|&j| self.0[j] == Extent::Label);
        let factors = labels.map(|j| Categorical::new(j).with_length_scale(0.3).boxed());
        let kernel = Product::new(factors.chain([Rbf::ard(self.lengths()).boxed()]));
        let mut all = nearest_rows(&kernel, x, rows, SURROUNDING);
        for (&row, others) in rows.iter().zip(&mut all) {
            let point = point(x, row);
            others.retain(|&other| self.has_labels_of(x, other, &point));
            let distance = |other: &usize| self.distance(x, *other, &point);
            others.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        }
        all
    }
}
