//! What any scorer that runs a model has in common: where it computes, and how it fails.

use serde::Deserialize;

/// Where a model computes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Device {
    /// A GPU if there is one, and else the CPU.
    #[default]
    Auto,
    /// A GPU. Having none is an error.
    Gpu,
    /// The CPU.
    Cpu,
}

/// Why a model cannot be used: the kind of an [`Error::Model`](crate::Error::Model).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelFault {
    /// Its name means nothing, or a file of it is missing.
    NotFound,
    /// A download was refused or broke off.
    Download,
    /// A file is cut off, or does not fit the others.
    Damaged,
    /// It has an architecture or a setting that is not implemented.
    Unsupported,
    /// It does not fit the device's memory.
    TooLarge,
    /// The device is missing or failed.
    Device,
}
