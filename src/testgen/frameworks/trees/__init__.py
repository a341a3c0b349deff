"""Source in the languages that tree-sitter reads for TestGen: what is the same for JavaScript, Go and Rust."""
