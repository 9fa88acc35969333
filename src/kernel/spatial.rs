//! The Matérn kernel on a map: in a rotated plane, or on the sphere.

use std::any::Any;

use super::distance::{Axis, Distance, Ellipse, Located, Place};
use super::radial::{Pass, Totals};
use super::shorthand::{pairwise_from_tiles, unit_diagonal};
use super::{Columns, Geometry, Hyperparameter, Kernel, Kind, Matern, MaternProfile, Points};
use super::{Profile, Variance, free};
use crate::error::Result;

/// The [`Matern`] kernel of smoothness ν on two columns that say where a row lies. It ignores the other
/// columns, so multiply it by a kernel of those, or add one.
///
/// ```
/// use gaussian_process::kernel::{Constant, Kernel, Matern, Spatial, White};
///
/// // The columns are a latitude, a longitude and a day.
/// let globe = Spatial::on_sphere(1.5, 0, 1, 500.0);
/// assert!(globe.value(&[10.0, 179.9, 0.0], &[10.0, -179.9, 0.0]) > 0.99);
/// let days = Matern::new(0.5, 30.0).on_columns(&[2]);
/// let kernel = Constant::new(1.0) * globe * days + White::new(0.1);
/// ```
#[derive(Debug, Clone)]
pub struct Spatial {
    profile: MaternProfile,
    axes: Vec<Axis>,
    pub(super) place: Place,
}

impl Spatial {
    /// In the plane of two columns, with one length scale `along` a direction and another `across` it.
    /// The direction is in `degrees` from the first column towards the second.
    ///
    /// A fit adjusts all three. It holds them as a length scale for each column and a `diagonal_ratio`,
    /// and the report turns them back into a direction.
    #[must_use]
    pub fn rotated(nu: f64, columns: [usize; 2], [along, across]: [f64; 2], degrees: f64) -> Self {
        let [first, second, ratio] = Ellipse { along, across, degrees }.hyperparameters();
        let axis = |column, length| Axis {
            column,
            length: free(length).length_of_numbers(column),
            warp: None,
        };
        Self {
            profile: MaternProfile::new(nu),
            axes: vec![axis(columns[0], first), axis(columns[1], second)],
            place: Place::rotated(columns, ratio.into()),
        }
    }

    /// On the Earth, with these columns in degrees and a length scale in kilometres.
    ///
    /// The distance is that of the straight line, which is within 0.1% of the arc up to 980 km. With the
    /// arc, the kernel would not be valid for ν above ½.
    #[must_use]
    pub fn on_sphere(
        nu: f64,
        latitude: usize,
        longitude: usize,
        kilometres: impl Into<Hyperparameter>,
    ) -> Self {
        let kind = Kind::Length { column: Some(latitude) };
        let length = kilometres.into().named("length_scale", kind);
        Self {
            profile: MaternProfile::new(nu),
            axes: vec![Axis { column: latitude, length, warp: None }],
            place: Place::on_sphere([latitude, longitude]),
        }
    }

    pub(crate) fn of(kernel: &dyn Kernel) -> Option<&Self> {
        (kernel as &dyn Any).downcast_ref()
    }

    /// The kernel of these [`settings`](Kernel::settings), with every value 1.
    #[cfg(feature = "serde")]
    pub(crate) fn from_settings(settings: &[f64]) -> Option<Self> {
        let [nu, place @ ..]: [f64; 4] = settings.try_into().ok()?;
        let place @ Place { columns, .. } = &Place::from_settings(place)?;
        Some(match place.is_on_sphere() {
            true => Self::on_sphere(nu, columns[0], columns[1], 1.0),
            false => Self::rotated(nu, *columns, [1.0; 2], 0.0),
        })
    }

    pub(super) fn distance(&self) -> Distance<'_> {
        Distance::new(&self.axes, Some(&self.place))
    }

    pub(super) fn nu(&self) -> f64 {
        self.profile.settings()[0]
    }

    /// The same function of its coordinates, if those are the columns from `first` on.
    pub(super) fn expanded(&self, first: usize) -> Columns {
        let lengths = Vec::from_iter(self.distance().coordinates.iter().map(|it| it.length));
        let columns = Vec::from_iter(first..first + lengths.len());
        Matern::ard(self.nu(), lengths).on_columns(&columns)
    }

    /// Weight × ∂k/∂r² for each pair.
    fn slopes(&self, located: &Located, weights: &[f64], totals: &mut Totals) -> Vec<f64> {
        let mut tile = vec![0.0; weights.len()];
        self.distance().fill(located, &mut tile);
        self.profile.apply(Pass::Slopes { tile: &mut tile, weights, totals });
        tile
    }
}

impl Kernel for Spatial {
    pairwise_from_tiles!();
    unit_diagonal!();

    fn hyperparameters(&self) -> Vec<&Hyperparameter> {
        self.axes.iter().map(|axis| &axis.length).chain(self.place.ratio()).collect()
    }

    fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
        self.axes.iter_mut().map(|axis| &mut axis.length).chain(self.place.ratio_mut()).collect()
    }

    /// ν, then 1 for the plane or 2 for the sphere, and then the columns.
    fn settings(&self) -> Vec<f64> {
        [self.nu()].into_iter().chain(Place::settings(Some(&self.place))).collect()
    }

    fn validate(&self, columns: usize) -> Result<()> {
        self.place.validate(columns)?;
        self.profile.validate()
    }

    fn geometry(&self, typical: &[f64]) -> Geometry {
        let distance = self.distance();
        Geometry::new(typical.len(), distance.dimensions()).with_chart(distance.chart)
    }

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        let distance = self.distance();
        let Some(located) = distance.locate([a, b]) else { return tile.fill(f64::NAN) };
        distance.fill(&located, tile);
        self.profile.apply(Pass::Values { tile });
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        let (distance, mut totals) = (self.distance(), Totals::default());
        let Some(located) = distance.locate([a, b]) else { return f64::NAN };
        distance.contract(&located, &self.slopes(&located, weights, &mut totals), sums);
        totals.value
    }

    fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
        let distance = self.distance();
        let Some(located) = distance.locate([a, Points::single(query)]) else {
            return sums.fill(f64::NAN);
        };
        let slopes = self.slopes(&located, weights, &mut Totals::default());
        distance.contract_query(&located, query, &slopes, sums);
    }
}
