//! The two formats.

use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Debug, Clone, Copy)]
pub enum Format {
    Json,
    Postcard,
}

pub const FORMATS: [Format; 2] = [Format::Json, Format::Postcard];

impl Format {
    pub fn write(self, value: &(impl Serialize + ?Sized)) -> Vec<u8> {
        match self {
            Self::Json => serde_json::to_vec(value).unwrap(),
            Self::Postcard => postcard::to_allocvec(value).unwrap(),
        }
    }

    pub fn read<T: DeserializeOwned>(self, bytes: &[u8]) -> Result<T, String> {
        match self {
            Self::Json => serde_json::from_slice(bytes).map_err(|error| error.to_string()),
            Self::Postcard => postcard::from_bytes(bytes).map_err(|error| error.to_string()),
        }
    }

    #[track_caller]
    pub fn round_trip<T: DeserializeOwned>(self, value: &(impl Serialize + ?Sized)) -> T {
        self.read(&self.write(value)).unwrap()
    }
}
