//! The coordinates along which a kernel measures distance. Each is a function of one or two columns.

use std::f64::consts::TAU;

use crate::numerics::simd;

/// The Earth's mean radius, in kilometres.
const RADIUS: f64 = 6371.0088;
pub const KILOMETRES_PER_DEGREE: f64 = RADIUS * TAU / 360.0;

/// A change of scale for a skewed column.
///
/// w = stretch · asinh((x − origin)/width): linear near the origin, and logarithmic far from it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Warp {
    pub origin: f64,
    pub width: f64,
    /// It gives the warped column the deviation of the raw one, so lengths keep their units.
    pub stretch: f64,
}

impl Warp {
    /// The numbers that stand for a warp among a kernel's settings. A width of 0 stands for none.
    pub fn settings(warp: Option<Self>) -> [f64; 3] {
        warp.map_or([0.0; 3], |Self { origin, width, stretch }| [origin, width, stretch])
    }

    #[cfg(feature = "serde")]
    pub fn from_settings([origin, width, stretch]: [f64; 3]) -> Option<Self> {
        (width > 0.0).then_some(Self { origin, width, stretch })
    }

    /// Replaces each x by w.
    pub fn apply(self, values: &mut [f64]) {
        // Beyond this the square would overflow.
        const FARTHEST: f64 = 1e150;
        let scale = 1.0 / self.width;
        simd::update(
            values,
            #[inline(always)]
            |x, math| {
                let distance = (x - self.origin) * scale;
                let size = distance.abs().min(FARTHEST);
                self.stretch * math.ln(size + (1.0 + size * size).sqrt()).copysign(distance)
            },
        );
    }

    /// dw/dx.
    pub fn slope_at(self, x: f64) -> f64 {
        self.stretch / (x - self.origin).hypot(self.width)
    }
}

/// How two columns together make coordinates.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Chart {
    pub columns: [usize; 2],
    pub projection: Projection,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Projection {
    /// The first column less this multiple of the second, and the second. With a length for each, that
    /// gives any rotated metric.
    Shear(f64),
    /// A latitude and a longitude in degrees become a point in space, in kilometres. The straight line
    /// between two such points keeps every kernel valid, which the arc does not.
    Sphere,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Coordinate {
    pub column: usize,
    /// The further column that it depends on, or else its own.
    pub other: usize,
    pub formula: Formula,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Formula {
    Plain,
    Warped(Warp),
    Sheared(f64),
    /// Along the Earth's axis.
    Polar,
    /// In the plane of the equator, towards the meridian this many turns to the east.
    Equatorial(f64),
}

impl Coordinate {
    /// Those that a column gives: two for a longitude, and otherwise one.
    pub fn of_column(
        column: usize,
        warp: Option<Warp>,
        chart: Option<Chart>,
    ) -> impl Iterator<Item = Self> {
        let one = |formula, other| [Some(Self { column, other, formula }), None];
        let all = match chart.map(|it| (it.projection, it.columns)) {
            Some((Projection::Shear(slope), [first, second])) if column == first => {
                one(Formula::Sheared(slope), second)
            }
            Some((Projection::Sphere, [latitude, _])) if column == latitude => {
                one(Formula::Polar, column)
            }
            Some((Projection::Sphere, [other, longitude])) if column == longitude => {
                [0.0, 0.25].map(|it| Some(Self { column, other, formula: Formula::Equatorial(it) }))
            }
            _ => one(warp.map_or(Formula::Plain, Formula::Warped), column),
        };
        all.into_iter().flatten()
    }

    /// Replaces the values of its column by its own, given those of the other column.
    pub fn apply(self, values: &mut [f64], others: &[f64]) {
        match self.formula {
            Formula::Plain => {}
            Formula::Warped(warp) => warp.apply(values),
            Formula::Sheared(slope) => simd::add_scaled(values, -slope, others),
            Formula::Polar => simd::update(
                values,
                #[inline(always)]
                |latitude, math| RADIUS * math.half_angle(latitude / 360.0).whole_sin(),
            ),
            Formula::Equatorial(meridian) => simd::run_with_math(
                #[inline(always)]
                |math| {
                    for (value, latitude) in values.iter_mut().zip(others) {
                        let ring = RADIUS * math.half_angle(latitude / 360.0).whole_cos();
                        *value = ring * math.half_angle(*value / 360.0 - meridian).whole_cos();
                    }
                },
            ),
        }
    }

    /// At one point, given the value of each of its columns.
    pub fn at(self, value: impl Fn(usize) -> f64) -> f64 {
        let mut own = [value(self.column)];
        self.apply(&mut own, &[value(self.other)]);
        own[0]
    }

    /// Adds `weight` times its gradient at a point.
    pub fn add_gradient(self, point: &[f64], weight: f64, gradient: &mut [f64]) {
        let (own, other) = (point[self.column], point[self.other]);
        let [by_own, by_other] = match self.formula {
            Formula::Plain => [1.0, 0.0],
            Formula::Warped(warp) => [warp.slope_at(own), 0.0],
            Formula::Sheared(slope) => [1.0, -slope],
            Formula::Polar => [KILOMETRES_PER_DEGREE * libm::cos(own.to_radians()), 0.0],
            Formula::Equatorial(meridian) => {
                let (north, ring) = libm::sincos(other.to_radians());
                let (east, towards) = libm::sincos(own.to_radians() - TAU * meridian);
                [ring * east, north * towards].map(|it| -KILOMETRES_PER_DEGREE * it)
            }
        };
        gradient[self.column] += weight * by_own;
        if self.other != self.column {
            gradient[self.other] += weight * by_other;
        }
    }

    /// How fast it changes with its own column near a point. On the sphere that is an upper bound.
    pub fn rate_at(self, point: &[f64]) -> f64 {
        match self.formula {
            Formula::Plain | Formula::Sheared(_) => 1.0,
            Formula::Warped(warp) => warp.slope_at(point[self.column]),
            Formula::Polar | Formula::Equatorial(_) => KILOMETRES_PER_DEGREE,
        }
    }
}
