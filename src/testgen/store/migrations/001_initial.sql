-- Times are ISO 8601 in UTC. Lists and objects are JSON text. docs/store.md explains the columns.

CREATE TABLE testgen_configs (
    id INTEGER PRIMARY KEY,
    version INTEGER NOT NULL DEFAULT 1,
    temperature REAL NOT NULL DEFAULT 0.3,
    max_tokens INTEGER NOT NULL DEFAULT 2048,
    min_tests_per_category INTEGER NOT NULL DEFAULT 2,
    max_tests_per_category INTEGER NOT NULL DEFAULT 5,
    max_rounds_per_category INTEGER NOT NULL DEFAULT 3,
    environment_weight REAL NOT NULL DEFAULT 0.7,
    anti_cheat_weight REAL NOT NULL DEFAULT 0.8,
    precision_weight REAL NOT NULL DEFAULT 0.6,
    category_order TEXT,
    category_prompts TEXT,
    anti_cheat_prompt TEXT,
    reflection_prompt TEXT,
    primary_model TEXT NOT NULL DEFAULT 'local',
    reflection_model TEXT NOT NULL DEFAULT 'local',
    min_comprehensiveness_score REAL NOT NULL DEFAULT 7.0,
    target_comprehensiveness_score REAL NOT NULL DEFAULT 8.5,
    witnesses INTEGER NOT NULL DEFAULT 4,
    config_hash TEXT NOT NULL UNIQUE,
    is_current INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
CREATE INDEX testgen_configs_current ON testgen_configs (is_current);

CREATE TABLE testgen_trajectories (
    session_id TEXT PRIMARY KEY,
    task_id TEXT NOT NULL,
    total_tests INTEGER NOT NULL DEFAULT 0,
    total_rounds INTEGER NOT NULL DEFAULT 0,
    comprehensiveness_score REAL,
    total_tokens_used INTEGER NOT NULL DEFAULT 0,
    duration_ms INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    task_description TEXT NOT NULL DEFAULT '',
    category_rounds TEXT NOT NULL DEFAULT '{}',
    tests TEXT NOT NULL DEFAULT '[]',
    reflections TEXT NOT NULL DEFAULT '[]',
    environment TEXT NOT NULL DEFAULT '{}',
    uncertainties TEXT NOT NULL DEFAULT '[]',
    report TEXT NOT NULL DEFAULT '{}',
    matrix TEXT NOT NULL DEFAULT '[]',
    survivors TEXT NOT NULL DEFAULT '[]',
    reviews TEXT NOT NULL DEFAULT '[]',
    suite_text TEXT NOT NULL DEFAULT '',
    false_alarms TEXT NOT NULL DEFAULT '[]'
);

CREATE TABLE testgen_runs (
    id INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL UNIQUE,
    session_id TEXT NOT NULL DEFAULT '',
    config_id INTEGER REFERENCES testgen_configs (id),
    task_id TEXT NOT NULL,
    task_type TEXT NOT NULL DEFAULT 'implementation',
    model TEXT NOT NULL DEFAULT 'local',
    role TEXT NOT NULL DEFAULT 'generate',
    total_tests INTEGER NOT NULL DEFAULT 0,
    blocking_tests INTEGER NOT NULL DEFAULT 0,
    comprehensiveness_score REAL,
    duration_ms INTEGER NOT NULL DEFAULT 0,
    total_tokens INTEGER NOT NULL DEFAULT 0,
    spent_tokens INTEGER NOT NULL DEFAULT 0,
    category_balance REAL NOT NULL DEFAULT 0,
    anti_cheat_coverage REAL NOT NULL DEFAULT 0,
    parameter_discovery REAL NOT NULL DEFAULT 0,
    reflection_effectiveness REAL NOT NULL DEFAULT 0,
    token_efficiency REAL NOT NULL DEFAULT 0,
    score INTEGER NOT NULL DEFAULT 0,
    fitness REAL,
    accepts_reference INTEGER,
    wrong_total INTEGER,
    wrong_rejected INTEGER,
    mutants_total INTEGER,
    mutants_rejected INTEGER,
    change_accepted INTEGER,
    is_best INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    seed INTEGER,
    contest_id INTEGER REFERENCES testgen_contests (id),
    meta_model TEXT,
    proposed_change TEXT,
    workspace TEXT,
    task_folder TEXT
);
CREATE INDEX testgen_runs_task ON testgen_runs (task_id);
CREATE INDEX testgen_runs_config ON testgen_runs (config_id);
CREATE INDEX testgen_runs_score ON testgen_runs (score);
CREATE INDEX testgen_runs_time ON testgen_runs (created_at);
CREATE INDEX testgen_runs_contest ON testgen_runs (contest_id) WHERE contest_id IS NOT NULL;

CREATE TABLE testgen_best_configs (
    task_type TEXT NOT NULL,
    model TEXT NOT NULL DEFAULT 'local',
    config_id INTEGER NOT NULL REFERENCES testgen_configs (id),
    run_id TEXT,
    score INTEGER,
    fitness REAL,
    pass_count INTEGER NOT NULL DEFAULT 0,
    total_runs INTEGER NOT NULL DEFAULT 0,
    is_override INTEGER NOT NULL DEFAULT 0,
    updated_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    PRIMARY KEY (model, task_type)
);

CREATE TABLE testgen_evolution (
    id INTEGER PRIMARY KEY,
    from_config_id INTEGER REFERENCES testgen_configs (id),
    to_config_id INTEGER REFERENCES testgen_configs (id),
    changes TEXT NOT NULL DEFAULT '{}',
    reasoning TEXT NOT NULL DEFAULT '',
    expected_improvement REAL,
    actual_improvement REAL,
    quality_delta REAL,
    kind TEXT NOT NULL DEFAULT 'adopted',
    model TEXT NOT NULL DEFAULT 'local',
    task_type TEXT NOT NULL DEFAULT '_global_',
    contest_id INTEGER REFERENCES testgen_contests (id),
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

CREATE TABLE testgen_contests (
    id INTEGER PRIMARY KEY,
    model TEXT NOT NULL,
    task_type TEXT NOT NULL,
    task_set TEXT NOT NULL,
    champion_id INTEGER NOT NULL REFERENCES testgen_configs (id),
    challenger_id INTEGER NOT NULL REFERENCES testgen_configs (id),
    proposal_type TEXT NOT NULL,
    changes TEXT NOT NULL,
    reasoning TEXT NOT NULL,
    expected_improvement REAL,
    meta_model TEXT,
    tasks TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'open',
    outcome TEXT NOT NULL DEFAULT '',
    actual_improvement REAL,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    decided_at TEXT
);

CREATE TABLE testgen_contest_pairs (
    contest_id INTEGER NOT NULL REFERENCES testgen_contests (id),
    position INTEGER NOT NULL,
    task_id TEXT NOT NULL,
    champion_run_id TEXT NOT NULL REFERENCES testgen_runs (run_id),
    challenger_run_id TEXT NOT NULL REFERENCES testgen_runs (run_id),
    champion_fitness REAL NOT NULL,
    challenger_fitness REAL NOT NULL,
    PRIMARY KEY (contest_id, position),
    UNIQUE (contest_id, task_id)
);

CREATE TABLE testgen_events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    payload TEXT NOT NULL,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

CREATE TABLE testgen_trials (
    id INTEGER PRIMARY KEY,
    task_id TEXT NOT NULL,
    difficulty TEXT,
    agent TEXT NOT NULL,
    model TEXT,
    protocol INTEGER NOT NULL,
    reward REAL,
    error TEXT,
    tests_passed INTEGER,
    iterations INTEGER NOT NULL DEFAULT 0,
    tokens INTEGER,
    cost REAL,
    seconds REAL NOT NULL DEFAULT 0,
    validation TEXT NOT NULL DEFAULT '{}',
    findings TEXT NOT NULL DEFAULT '[]',
    overlap TEXT,
    folder TEXT NOT NULL UNIQUE,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
CREATE INDEX testgen_trials_task ON testgen_trials (task_id);
