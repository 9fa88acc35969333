//! Functions that are linear in one column, raw or warped.

use faer::MatMut;
use faer::reborrow::ReborrowMut;
use nalgebra::DMatrix;

use super::Family;
use crate::data;
use crate::kernel::{Points, Warp};
use crate::numerics::matrix::column_mut;
use crate::numerics::{simd, statistics};

/// What a function is linear in.
#[derive(Debug, Clone, Copy)]
pub struct Slope {
    pub column: usize,
    pub warp: Option<Warp>,
}

impl Slope {
    fn warp(self, values: &mut [f64]) {
        if let Some(warp) = self.warp {
            warp.apply(values);
        }
    }
}

/// (w(x) − centre) · scale.
#[derive(Debug)]
struct Line {
    slope: Slope,
    centre: f64,
    scale: f64,
}

#[derive(Debug)]
pub struct Slopes(Vec<Line>);

impl Slopes {
    pub const NAME: &str = "Slopes";

    pub fn new(x: &DMatrix<f64>, slopes: &[Slope]) -> Self {
        let standardized = |&slope: &Slope| {
            let raw = data::column(x, slope.column);
            let mut values = raw.to_vec();
            slope.warp(&mut values);
            let (centre, deviation) = (statistics::mean(&values), statistics::deviation(&values));
            let varies = statistics::varies(raw) && statistics::varies(&values);
            (varies && deviation.is_normal()).then(|| Line {
                slope,
                centre,
                scale: 1.0 / deviation,
            })
        };
        let mut lines = Vec::from_iter(slopes.iter().filter_map(standardized));
        let mut of_column = vec![0; x.ncols()];
        lines.iter().for_each(|line| of_column[line.slope.column] += 1);
        let columns = of_column.iter().filter(|&&count| count > 0).count();
        for line in &mut lines {
            line.scale /= ((columns * of_column[line.slope.column]) as f64).sqrt();
        }
        Self(lines)
    }

    #[cfg(feature = "serde")]
    pub fn from_settings(settings: &[f64]) -> Option<Self> {
        let line = |&[column, centre, scale, warp @ ..]: &[f64; 6]| {
            let warp = Warp::from_settings(warp);
            let slope = Slope { column: super::whole_number(column)?, warp };
            Some(Line { slope, centre, scale })
        };
        settings.as_chunks().0.iter().map(line).collect::<Option<_>>().map(Self)
    }
}

impl Family for Slopes {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn columns(&self) -> Vec<usize> {
        self.0.iter().map(|line| line.slope.column).collect()
    }

    fn fill(&self, points: Points<'_>, mut out: MatMut<'_, f64>) {
        for (j, &Line { slope, centre, scale }) in self.0.iter().enumerate() {
            let values = column_mut(out.rb_mut(), j);
            values.copy_from_slice(points.coordinate(slope.column));
            slope.warp(values);
            simd::update(values, |value, _| (value - centre) * scale);
        }
    }

    fn fill_gradients(&self, point: &[f64], mut out: MatMut<'_, f64>) {
        for (j, &Line { slope: Slope { column, warp }, scale, .. }) in self.0.iter().enumerate() {
            out[(column, j)] = scale * warp.map_or(1.0, |warp| warp.slope_at(point[column]));
        }
    }

    fn settings(&self) -> Vec<f64> {
        let of_line = |&Line { slope, centre, scale }: &Line| {
            let [origin, width, stretch] = Warp::settings(slope.warp);
            [slope.column as f64, centre, scale, origin, width, stretch]
        };
        self.0.iter().flat_map(of_line).collect()
    }
}
