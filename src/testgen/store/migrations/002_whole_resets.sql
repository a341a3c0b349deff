-- A reset of every task type is several changes, which are rolled back as one. Each holds the id of the first.
ALTER TABLE testgen_evolution ADD COLUMN whole_reset INTEGER;
UPDATE testgen_evolution AS own SET whole_reset = (
    SELECT CASE WHEN max(task_type = '_global_') THEN min(id) END FROM testgen_evolution
    WHERE kind = 'reset' AND model = own.model AND created_at = own.created_at
) WHERE kind = 'reset';

-- What pass_count is out of. A run of `generate` has no reference to accept.
ALTER TABLE testgen_best_configs ADD COLUMN reference_runs INTEGER NOT NULL DEFAULT 0;
UPDATE testgen_best_configs AS best SET reference_runs = (
    SELECT count(accepts_reference) FROM testgen_runs
    WHERE config_id = best.config_id AND model = best.model AND best.task_type IN ('_global_', task_type)
);
