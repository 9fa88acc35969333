//! The choice of trial steps in a line search (Moré and Thuente, sections 2 and 4).

/// Until a minimum is bracketed, each stride is between these multiples of the one before.
const MIN_GROWTH: f64 = 1.1;
const MAX_GROWTH: f64 = 4.0;
/// A bracket must shrink by this factor every two trials, or it is bisected.
const SHRINKAGE: f64 = 0.66;
/// The closest to the best end, as a fraction of the bracket, that interpolation can resolve.
const MIN_FRACTION: f64 = 1e-10;
/// A minimum closer to the best end than this fraction means that the trial is far up a wall.
const STEEP_WALL: f64 = 0.1;

/// The value and slope of f at one step along the line.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sample {
    pub step: f64,
    pub value: f64,
    pub slope: f64,
}

impl Sample {
    pub fn is_finite(self) -> bool {
        self.value.is_finite() && self.slope.is_finite()
    }

    /// The same sample of the function f − `slope` · step.
    fn tilted(self, slope: f64) -> Self {
        Self { step: self.step, value: self.value - slope * self.step, slope: self.slope - slope }
    }
}

#[derive(Debug)]
pub(super) struct Bracket {
    /// The lowest sample. Its slope points downhill into the bracket.
    pub best: Sample,
    /// The other end, once there is one.
    pub far: Option<Sample>,
    /// The width after each of the last two trials, the older first.
    widths: [f64; 2],
}

impl Bracket {
    pub fn new(origin: Sample) -> Self {
        Self { best: origin, far: None, widths: [f64::INFINITY; 2] }
    }

    /// The step at `fraction` of the way from the best end to `step`.
    pub fn towards(&self, step: f64, fraction: f64) -> f64 {
        self.best.step + fraction * (step - self.best.step)
    }

    /// Takes in a finite trial and returns the next step to try, in search of a minimum of
    /// f − `tilt` · step.
    pub fn narrow(&mut self, trial: Sample, tilt: f64) -> f64 {
        let (best, tilted) = (self.best.tilted(tilt), trial.tilted(tilt));
        let next = if tilted.value > best.value {
            self.far = Some(trial);
            after_rise(best, tilted)
        } else if (tilted.slope < 0.0) != (best.slope < 0.0) {
            self.far = Some(std::mem::replace(&mut self.best, trial));
            after_turn(best, tilted)
        } else {
            self.best = trial;
            match self.far {
                Some(far) => onwards_within(best, tilted, far.tilted(tilt)),
                None => return extrapolate(best, tilted),
            }
        };
        self.safeguard(next)
    }

    fn safeguard(&mut self, step: f64) -> f64 {
        let Some(far) = self.far else { return step };
        let span = far.step - self.best.step;
        let shrinking = span.abs() < SHRINKAGE * self.widths[0];
        self.widths = [self.widths[1], span.abs()];
        let fraction = (step - self.best.step) / span;
        let usable = shrinking && (-MIN_FRACTION..1.0).contains(&fraction);
        self.towards(far.step, if usable { fraction.max(MIN_FRACTION) } else { 0.5 })
    }
}

/// The trial is higher, so the minimum lies between: lean towards the best end.
fn after_rise(best: Sample, trial: Sample) -> f64 {
    let span = trial.step - best.step;
    let mean_slope = (trial.value - best.value) / span;
    // A cubic cannot follow a steeper wall, and would only cut the step to a third each time. Fit
    // the power of the step that the rise suggests.
    let power = (trial.slope - best.slope) / (mean_slope - best.slope);
    let fraction = (best.slope / (best.slope - trial.slope)).powf((power - 1.0).recip());
    if power > 3.0 && fraction < STEEP_WALL {
        return best.step + fraction * span;
    }
    let quadratic = best.step + 0.5 * span * (best.slope / (best.slope - mean_slope));
    match cubic_minimum(best, trial) {
        Some(cubic) if (cubic - best.step).abs() < (quadratic - best.step).abs() => cubic,
        Some(cubic) => cubic.midpoint(quadratic),
        None => quadratic,
    }
}

/// The trial is lower and the slope has changed sign: keep away from the trial.
fn after_turn(best: Sample, trial: Sample) -> f64 {
    let secant = secant_root(best, trial);
    cubic_minimum(best, trial)
        .filter(|cubic| (cubic - trial.step).abs() >= (secant - trial.step).abs())
        .unwrap_or(secant)
}

/// The trial is lower and f still falls towards the far end.
fn onwards_within(best: Sample, trial: Sample, far: Sample) -> f64 {
    let span = far.step - trial.step;
    if trial.slope.abs() >= best.slope.abs() {
        return cubic_minimum(trial, far).unwrap_or(trial.step + 0.5 * span);
    }
    let fraction = |step: f64| (step - trial.step) / span;
    let cubic = cubic_minimum(best, trial).map(fraction).filter(|&fraction| fraction > 0.0);
    let nearest = fraction(secant_root(best, trial)).min(cubic.unwrap_or(1.0));
    trial.step + nearest.min(SHRINKAGE) * span
}

/// The trial is lower, f still falls, and nothing is known beyond.
fn extrapolate(best: Sample, trial: Sample) -> f64 {
    let stride = trial.step - best.step;
    let guess = match cubic_minimum(best, trial) {
        Some(cubic) if cubic > trial.step && trial.slope.abs() < best.slope.abs() => {
            cubic.max(secant_root(best, trial))
        }
        _ => f64::INFINITY,
    };
    guess.min(trial.step + MAX_GROWTH * stride).max(trial.step + MIN_GROWTH * stride)
}

/// Where the line through two slopes is zero.
fn secant_root(a: Sample, b: Sample) -> f64 {
    a.step + (b.step - a.step) * (a.slope / (a.slope - b.slope))
}

/// The local minimum of the cubic through two samples, if it has one.
fn cubic_minimum(a: Sample, b: Sample) -> Option<f64> {
    let span = b.step - a.step;
    let bend = a.slope + b.slope - 3.0 * ((b.value - a.value) / span);
    // Only ratios matter, and these cannot overflow when squared.
    let scale = bend.abs().max(a.slope.abs()).max(b.slope.abs());
    let [bend, a_slope, b_slope] = [bend, a.slope, b.slope].map(|slope| slope / scale);
    let root = (bend * bend - a_slope * b_slope).sqrt().copysign(span);
    let step = a.step + span * ((root + bend - a_slope) / (2.0 * root + b_slope - a_slope));
    step.is_finite().then_some(step)
}
