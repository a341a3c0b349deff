"""Vet recorded model output for HumanEval, and score the suites beside their baselines."""
