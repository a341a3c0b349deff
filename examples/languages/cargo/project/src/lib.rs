//! Statistics of whole numbers.
