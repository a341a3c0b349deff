//! Statistics of whole numbers.

pub fn mode(values: &[i32]) -> Option<i32> {
    let count = |value: &i32| values.iter().filter(|other| *other == value).count();
    values.iter().copied().max_by_key(count)
}
