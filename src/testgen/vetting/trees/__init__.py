"""Vetting in JavaScript, TypeScript, Go and Rust. The vote, the ranking and the report are those of Python."""
