"""Run an agent on a benchmark task, under the protocol or not. `trial.run_trial` is the story."""
