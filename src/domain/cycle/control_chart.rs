//! Shewhart's control chart for individual values and their moving range.

use serde::{Deserialize, Serialize};

/// The constants d2 and D4, for ranges of two values.
const SPREAD: f64 = 1.128;
const RANGE_LIMIT: f64 = 3.267;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ControlLimits {
    pub mean: f64,
    pub upper: f64,
    /// The lower limit is never below zero, because the values are durations.
    pub lower: f64,
    pub range_mean: f64,
    pub range_upper: f64,
}

pub fn moving_ranges(values: &[f64]) -> Vec<f64> {
    values.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect()
}

pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

impl ControlLimits {
    /// Returns `None` for fewer than two values.
    pub fn of(values: &[f64]) -> Option<Self> {
        let (mean, range_mean) = (mean(values)?, mean(&moving_ranges(values))?);
        let margin = 3.0 * range_mean / SPREAD;
        Some(Self {
            mean,
            upper: mean + margin,
            lower: (mean - margin).max(0.0),
            range_mean,
            range_upper: RANGE_LIMIT * range_mean,
        })
    }

    /// Always false if the values do not vary, because a rounding error would then put a value outside the limits.
    pub fn excludes(&self, value: f64) -> bool {
        self.range_mean > 0.0 && !(self.lower..=self.upper).contains(&value)
    }

    pub fn excludes_range(&self, range: f64) -> bool {
        range > self.range_upper
    }
}
