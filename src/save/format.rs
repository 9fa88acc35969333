//! The version of the format, around whatever is saved.
//!
//! Formats that do not describe themselves rely on the order of fields and of enum variants. So
//! within a version, every type that is saved keeps its fields and gains variants only at the end.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::{Error, Result};

const NEWEST: u32 = 3;

/// Each version keeps its contents under a name of its own, as the fields may come in any order.
#[derive(Debug, Clone)]
pub enum Versioned<V1, V2, V3> {
    One(V1),
    Two(V2),
    Three(V3),
    /// Left unread, and refused only on loading: some formats drop the message of a reader's error.
    Unknown(u32),
}

pub fn unknown(found: u32) -> Error {
    Error::UnknownFormat { found, newest: NEWEST }
}

pub fn damaged(reason: &str) -> Error {
    Error::InvalidSave { reason: reason.to_owned() }
}

pub fn ensure(valid: bool, reason: &str) -> Result<()> {
    if valid { Ok(()) } else { Err(damaged(reason)) }
}

impl<V1: Serialize, V2: Serialize, V3: Serialize> Serialize for Versioned<V1, V2, V3> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::One(contents) => write(serializer, 1, contents),
            Self::Two(contents) => write(serializer, 2, contents),
            Self::Three(contents) => write(serializer, 3, contents),
            Self::Unknown(found) => Err(serde::ser::Error::custom(unknown(*found))),
        }
    }
}

/// The name of the version's field, and then that of each version's contents.
const FIELDS: &[&str] = &["format", "contents", "contents_2", "contents_3"];

fn write<S: Serializer>(
    serializer: S,
    format: u32,
    contents: &impl Serialize,
) -> Result<S::Ok, S::Error> {
    let mut fields = serializer.serialize_struct("Versioned", 2)?;
    fields.serialize_field(FIELDS[0], &format)?;
    fields.serialize_field(FIELDS[format as usize], &Some(contents))?;
    fields.end()
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "snake_case")]
enum Field {
    Format,
    /// Packed CBOR has places for names, so there this stands for the contents of any version.
    Contents,
    #[serde(rename = "contents_2")]
    Contents2,
    #[serde(rename = "contents_3")]
    Contents3,
    #[serde(other)]
    Other,
}

impl<'de, V1: Deserialize<'de>, V2: Deserialize<'de>, V3: Deserialize<'de>> Deserialize<'de>
    for Versioned<V1, V2, V3>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_struct("Versioned", FIELDS, Reader(PhantomData))
    }
}

struct Reader<T>(PhantomData<T>);

impl<'de, V1: Deserialize<'de>, V2: Deserialize<'de>, V3: Deserialize<'de>> Visitor<'de>
    for Reader<Versioned<V1, V2, V3>>
{
    type Value = Versioned<V1, V2, V3>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a saved model or kernel")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let found = match fields.next_element()?.ok_or_else(|| A::Error::missing_field("format"))? {
            1 => fields.next_element::<Option<V1>>()?.flatten().map(Versioned::One),
            2 => fields.next_element::<Option<V2>>()?.flatten().map(Versioned::Two),
            3 => fields.next_element::<Option<V3>>()?.flatten().map(Versioned::Three),
            other => Some(Versioned::Unknown(other)),
        };
        found.ok_or_else(|| A::Error::missing_field("contents"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let (mut format, mut one, mut two, mut three) = (None, None, None, None);
        while let Some(field) = fields.next_key()? {
            match (field, format) {
                (Field::Format, _) => format = Some(fields.next_value()?),
                (Field::Contents, None | Some(1)) => one = fields.next_value()?,
                (Field::Contents2, None) | (Field::Contents | Field::Contents2, Some(2)) => {
                    two = fields.next_value()?;
                }
                (Field::Contents3, None) | (Field::Contents | Field::Contents3, Some(3)) => {
                    three = fields.next_value()?;
                }
                _ => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        let found = match format.ok_or_else(|| A::Error::missing_field("format"))? {
            1 => one.map(Versioned::One),
            2 => two.map(Versioned::Two),
            3 => three.map(Versioned::Three),
            other => Some(Versioned::Unknown(other)),
        };
        found.ok_or_else(|| A::Error::missing_field("contents"))
    }
}
