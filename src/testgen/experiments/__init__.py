"""Benchmarks, trials, audits and evolution. Nothing in daily use imports these."""
