//! The values that one column may take, as the image of the shares from 0 to 1.

#[derive(Debug, Clone)]
pub enum Range {
    Interval {
        lower: f64,
        upper: f64,
    },
    /// At least two whole numbers, which include both ends.
    Integers {
        lower: f64,
        upper: f64,
    },
    /// At least one. Equal bounds give exactly one.
    Levels(Vec<f64>),
}

impl Range {
    /// The value that lies this share of the way.
    pub fn at(&self, share: f64) -> f64 {
        match self {
            Self::Interval { lower, upper } => (lower + share * self.width()).clamp(*lower, *upper),
            Self::Integers { lower, upper } => (lower + (share * self.width()).floor()).min(*upper),
            Self::Levels(levels) => {
                levels[((share * levels.len() as f64) as usize).min(levels.len() - 1)]
            }
        }
    }

    /// The same, but a whole number is not yet rounded.
    pub fn relaxed_at(&self, share: f64) -> f64 {
        match self {
            Self::Integers { lower, .. } => lower - 0.5 + share * self.width(),
            _ => self.at(share),
        }
    }

    /// The share of the nearest value. A level that is not allowed gets the first.
    pub fn share_of(&self, value: f64) -> f64 {
        match self {
            Self::Interval { lower, .. } => ((value - lower) / self.width()).clamp(0.0, 1.0),
            Self::Integers { lower, upper } => {
                (value.round().clamp(*lower, *upper) - lower + 0.5) / self.width()
            }
            Self::Levels(levels) => {
                (levels.iter().position(|level| *level == value).unwrap_or(0) as f64 + 0.5)
                    / levels.len() as f64
            }
        }
    }

    pub fn contains(&self, value: f64) -> bool {
        match self {
            Self::Interval { lower, upper } => (*lower..=*upper).contains(&value),
            Self::Integers { lower, upper } => {
                (*lower..=*upper).contains(&value) && value.fract() == 0.0
            }
            Self::Levels(levels) => levels.contains(&value),
        }
    }

    /// The values one step from this one. An interval has no steps.
    pub fn steps_from(&self, value: f64) -> Vec<f64> {
        match self {
            Self::Interval { .. } => Vec::new(),
            Self::Integers { .. } => vec![value - 1.0, value + 1.0],
            Self::Levels(levels) => levels.clone(),
        }
    }

    /// How far a relaxed value moves over all the shares. Nothing lies between levels.
    pub fn width(&self) -> f64 {
        match self {
            Self::Interval { lower, upper } => upper - lower,
            Self::Integers { lower, upper } => upper - lower + 1.0,
            Self::Levels(_) => 0.0,
        }
    }

    /// How many values it has.
    pub fn count(&self) -> f64 {
        match self {
            Self::Interval { .. } => f64::INFINITY,
            Self::Integers { .. } => self.width(),
            Self::Levels(levels) => levels.len() as f64,
        }
    }

    pub fn is_interval(&self) -> bool {
        matches!(self, Self::Interval { .. })
    }

    /// Whether its values are free numbers, and neither labels nor held.
    pub fn is_ordered(&self) -> bool {
        !matches!(self, Self::Levels(_))
    }

    pub fn is_held(&self) -> bool {
        self.count() == 1.0
    }
}
