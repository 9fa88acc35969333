//! The distance between points in length scales, where two of the columns may be a place on a map.
//!
//! With gaps u and v in the lengths of their columns, a rotated plane has r² = c(u² + v²) − 2suv, where
//! c and s are the cosh and the sinh of the logarithm of the diagonal ratio. Unlike an angle, that
//! ratio is defined where the lengths are equal, and does not depend on the units of either column.
//! As a sum of squares, r² = z₀² + z₁² with z₀ = √c (u − sv/c) and z₁ = v/√c.

use nalgebra::DMatrix;

use super::coordinate::{Chart, Coordinate, KILOMETRES_PER_DEGREE, Projection};
use super::radial::{contract_lengths, contract_point, fill_squared_distances};
use super::{Dimension, Hyperparameter, Kind, Points, Warp};
use crate::error::{Result, require, require_index};

/// A column of numbers.
#[derive(Debug, Clone)]
pub struct Axis {
    pub column: usize,
    pub length: Hyperparameter,
    pub warp: Option<Warp>,
}

/// Two columns that say where a row lies. Their axes have no warps.
#[derive(Debug, Clone)]
pub struct Place {
    /// On the sphere, the latitude and then the longitude.
    pub columns: [usize; 2],
    pub surface: Surface,
}

#[derive(Debug, Clone)]
pub enum Surface {
    /// With each column in its length scale, how much further the correlation reaches along the rising
    /// diagonal than along the falling one.
    Plane { diagonal_ratio: Hyperparameter },
    /// Lengths are in kilometres. The latitude's is along the Earth's axis, and the longitude's across it.
    Sphere,
}

/// The places that lie one length scale from a point in the plane.
#[derive(Debug, Clone, Copy)]
pub struct Ellipse {
    pub along: f64,
    pub across: f64,
    /// The direction of `along`, from the first column towards the second.
    pub degrees: f64,
}

impl Place {
    pub fn rotated(columns: [usize; 2], diagonal_ratio: Hyperparameter) -> Self {
        let diagonal_ratio = diagonal_ratio.named("diagonal_ratio", Kind::Shape);
        Self { columns, surface: Surface::Plane { diagonal_ratio } }
    }

    pub fn on_sphere(columns: [usize; 2]) -> Self {
        Self { columns, surface: Surface::Sphere }
    }

    pub fn is_on_sphere(&self) -> bool {
        matches!(self.surface, Surface::Sphere)
    }

    pub fn ratio(&self) -> Option<&Hyperparameter> {
        match &self.surface {
            Surface::Plane { diagonal_ratio } => Some(diagonal_ratio),
            Surface::Sphere => None,
        }
    }

    pub fn ratio_mut(&mut self) -> Option<&mut Hyperparameter> {
        match &mut self.surface {
            Surface::Plane { diagonal_ratio } => Some(diagonal_ratio),
            Surface::Sphere => None,
        }
    }

    /// One unit of a column, in the units of its length scale.
    pub fn unit_of(&self, column: usize) -> f64 {
        let is_angle = self.is_on_sphere() && self.columns.contains(&column);
        if is_angle { KILOMETRES_PER_DEGREE } else { 1.0 }
    }

    pub fn validate(&self, columns: usize) -> Result<()> {
        let [first, second] = self.columns;
        require_index("column", first.max(second), columns)?;
        require(
            first != second,
            "the second column of a place",
            second as f64,
            "different from the first",
        )
    }

    /// Refuses a latitude beyond a pole, which is most often a longitude in the wrong column.
    pub fn require_valid(&self, points: Points<'_>) -> Result<()> {
        let latitudes = self.is_on_sphere().then(|| points.coordinate(self.columns[0]));
        match latitudes.into_iter().flatten().find(|latitude| latitude.abs() > 90.0) {
            Some(&beyond) => require(false, "a latitude", beyond, "between -90 and 90 degrees"),
            None => Ok(()),
        }
    }

    /// The numbers that stand for a place among a kernel's settings. A first of 0 stands for none.
    pub fn settings(place: Option<&Self>) -> [f64; 3] {
        place.map_or([0.0; 3], |it| {
            [1.0 + f64::from(it.is_on_sphere()), it.columns[0] as f64, it.columns[1] as f64]
        })
    }

    #[cfg(feature = "serde")]
    pub fn from_settings([surface, columns @ ..]: [f64; 3]) -> Option<Self> {
        let columns = columns.map(|column| column as usize);
        match surface {
            1.0 => Some(Self::rotated(columns, 1.0.into())),
            2.0 => Some(Self::on_sphere(columns)),
            _ => None,
        }
    }
}

impl Ellipse {
    /// The length scales of the two columns, and then the diagonal ratio.
    pub fn hyperparameters(self) -> [f64; 3] {
        let (sin, cos) = libm::sincos(self.degrees.to_radians());
        let ratio = self.along / self.across;
        // The metric's matrix, scaled to a determinant of 1.
        let [uu, vv] = [[cos, sin], [sin, cos]].map(|[a, b]| a * a / ratio + b * b * ratio);
        let (size, s) = (self.along.sqrt() * self.across.sqrt(), sin * cos * (ratio - 1.0 / ratio));
        let stretch = (vv / uu).sqrt().sqrt();
        [size * stretch, size / stretch, s.asinh().exp()]
    }

    fn of_hyperparameters([first, second, diagonal_ratio]: [f64; 3]) -> Self {
        let Tilt { c, s } = Tilt::of(diagonal_ratio);
        let half_gap = 0.5 * c * (first / second - second / first);
        let (size, stretch) =
            (first.sqrt() * second.sqrt(), (0.5 * half_gap.hypot(s).asinh()).exp());
        let degrees = (0.5 * s.atan2(half_gap)).to_degrees().rem_euclid(180.0);
        Self { along: size * stretch, across: size / stretch, degrees }
    }
}

#[derive(Clone, Copy)]
struct Tilt {
    c: f64,
    s: f64,
}

impl Tilt {
    fn of(ratio: f64) -> Self {
        Self { c: 0.5 * (ratio + 1.0 / ratio), s: 0.5 * (ratio - 1.0 / ratio) }
    }
}

/// The indices of the two axes of a rotated plane, which are those of their coordinates too.
#[derive(Clone, Copy)]
struct Rotation {
    axes: [usize; 2],
    ratio: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Scaled {
    pub coordinate: Coordinate,
    pub length: f64,
    /// The index of the axis that gives its length.
    axis: usize,
}

/// What some axes and a place make of the columns, at their present values.
pub struct Distance<'a> {
    axes: &'a [Axis],
    rotation: Option<Rotation>,
    pub chart: Option<Chart>,
    pub coordinates: Vec<Scaled>,
}

/// The coordinates of the two sides of a tile.
pub struct Located([DMatrix<f64>; 2]);

impl<'a> Distance<'a> {
    /// A longitude without an axis shares that of the latitude.
    pub fn new(axes: &'a [Axis], place: Option<&Place>) -> Self {
        let index = |column| axes.iter().position(|axis| axis.column == column);
        let rotation = place.and_then(|place| {
            let axes = [index(place.columns[0])?, index(place.columns[1])?];
            Some(Rotation { axes, ratio: place.ratio()?.value() })
        });
        let sphere = place.filter(|it| it.is_on_sphere());
        let projection = rotation.map(|Rotation { axes: [first, second], ratio }| {
            let Tilt { c, s } = Tilt::of(ratio);
            Projection::Shear(s / c * (axes[first].length.value() / axes[second].length.value()))
        });
        let projection = projection.or(sphere.map(|_| Projection::Sphere));
        let chart =
            place.zip(projection).map(|(it, projection)| Chart { columns: it.columns, projection });
        let shared = sphere.filter(|it| index(it.columns[1]).is_none());
        let shared = shared.and_then(|it| Some((index(it.columns[0])?, it.columns[1])));
        let mut coordinates = Vec::with_capacity(axes.len() + 2);
        for (axis, column) in axes.iter().map(|axis| axis.column).enumerate().chain(shared) {
            let (length, warp) = (axes[axis].length.value(), axes[axis].warp);
            let scaled = |coordinate| Scaled { coordinate, length, axis };
            coordinates.extend(Coordinate::of_column(column, warp, chart).map(scaled));
        }
        if let Some(Rotation { axes: [first, second], ratio }) = rotation {
            let root = Tilt::of(ratio).c.sqrt();
            coordinates[first].length /= root;
            coordinates[second].length *= root;
        }
        Self { axes, rotation, chart, coordinates }
    }

    /// `None` unless it has a rotated plane.
    pub fn ellipse(&self) -> Option<Ellipse> {
        let Rotation { axes, ratio } = self.rotation?;
        let [first, second] = axes.map(|axis| self.axes[axis].length.value());
        Some(Ellipse::of_hyperparameters([first, second, ratio]))
    }

    pub fn dimensions(&self) -> impl Iterator<Item = (usize, Dimension)> {
        self.coordinates.iter().map(|&Scaled { coordinate, length, axis }| {
            let warp = self.axes[axis].warp;
            (coordinate.column, Dimension::Number { length: Some(length), warp })
        })
    }

    /// `None` if the points lack one of its columns.
    pub fn locate(&self, sides: [Points<'_>; 2]) -> Option<Located> {
        let columns = sides[0].dimensions().min(sides[1].dimensions());
        let is_seen = |it: &Scaled| it.coordinate.column.max(it.coordinate.other) < columns;
        let locate = |points: Points<'_>| {
            let mut values = Vec::with_capacity(points.len() * self.coordinates.len());
            for Scaled { coordinate, .. } in &self.coordinates {
                let start = values.len();
                values.extend_from_slice(points.coordinate(coordinate.column));
                coordinate.apply(&mut values[start..], points.coordinate(coordinate.other));
            }
            DMatrix::from_vec(points.len(), self.coordinates.len(), values)
        };
        self.coordinates.iter().all(is_seen).then(|| Located(sides.map(locate)))
    }

    fn scales(&self) -> Vec<f64> {
        self.coordinates.iter().map(|it| 1.0 / it.length).collect()
    }

    /// Writes r² for each pair.
    pub fn fill(&self, Located([a, b]): &Located, tile: &mut [f64]) {
        fill_squared_distances(a.into(), b.into(), &self.scales(), tile);
    }

    /// Adds to the sum of each axis, and then to that of any diagonal ratio. `slopes` holds
    /// weight × ∂k/∂r² for each pair.
    pub fn contract(&self, Located(sides): &Located, slopes: &[f64], sums: &mut [f64]) {
        let (scales, mut squares) = (self.scales(), vec![0.0; self.coordinates.len()]);
        contract_lengths((&sides[0]).into(), (&sides[1]).into(), &scales, slopes, &mut squares);
        self.coordinates.iter().zip(&squares).for_each(|(it, square)| sums[it.axis] += square);
        let Some(Rotation { axes: [first, second], ratio }) = self.rotation else { return };
        // The sum over z₀z₁ follows from that over (z₀ + z₁)².
        let [a, b] = sides.each_ref().map(|it| {
            let joined = |i, _| it[(i, first)] * scales[first] + it[(i, second)] * scales[second];
            DMatrix::from_fn(it.nrows(), 1, joined)
        });
        let (mut of_joined, Tilt { c, s }) = ([0.0], Tilt::of(ratio));
        contract_lengths((&a).into(), (&b).into(), &[1.0], slopes, &mut of_joined);
        let cross = 0.5 * (of_joined[0] - squares[first] - squares[second]);
        sums[first] += s * cross;
        sums[second] -= s * cross;
        sums[self.axes.len()] += (cross - 0.5 * s * (squares[first] - squares[second])) / c;
    }

    /// The same for each column of the query, which is the second side.
    pub fn contract_query(
        &self,
        Located([rows, located]): &Located,
        query: &[f64],
        slopes: &[f64],
        sums: &mut [f64],
    ) {
        let mut by_coordinate = vec![0.0; self.coordinates.len()];
        contract_point(rows.into(), located.as_slice(), &self.scales(), slopes, &mut by_coordinate);
        for (Scaled { coordinate, .. }, slope) in self.coordinates.iter().zip(by_coordinate) {
            coordinate.add_gradient(query, slope, sums);
        }
    }
}
