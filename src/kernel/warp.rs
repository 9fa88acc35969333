//! A change of scale for a skewed input column.

use crate::numerics::simd;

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

    pub fn at(self, x: f64) -> f64 {
        let mut value = [x];
        self.apply(&mut value);
        value[0]
    }

    /// dw/dx.
    pub fn slope_at(self, x: f64) -> f64 {
        self.stretch / (x - self.origin).hypot(self.width)
    }
}
