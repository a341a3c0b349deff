#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_commonest() {
        assert_eq!(mode(&[1, 2, 2]), Some(2));
    }

    #[test]
    fn has_none_for_no_values() {
        assert_eq!(mode(&[]), None);
    }

    #[test]
    fn takes_floats() {
        assert_eq!(mode(&[1.5]), Some(1.5));
    }
}
