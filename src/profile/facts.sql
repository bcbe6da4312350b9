-- The tables of every profile. PRAGMA user_version is the format's version.
-- Times are nanoseconds. NULL is "not measured".

CREATE TABLE experiment (        -- one row
    kind TEXT NOT NULL,          -- 'run' or 'build'
    name TEXT,                   -- as given with --name
    command TEXT,                -- quoted as for a shell
    directory TEXT,              -- the command's working directory
    started TEXT,                -- ISO 8601
    hotloop_version TEXT,        -- that made the profile
    wall_ns INTEGER,             -- of the command
    cpu_ns INTEGER,              -- of the command and all that it waited for, by the kernel's account
    exit_status INTEGER,         -- NULL if it was killed, or not seen to end
    signal INTEGER               -- that killed the command
);

CREATE TABLE warnings (          -- what went wrong in recording or analysis
    id INTEGER PRIMARY KEY,
    code TEXT NOT NULL,          -- a stable word for scripts, such as 'damaged-trace'
    message TEXT NOT NULL,
    remedy TEXT
);

CREATE TABLE options (           -- one row: the recording's options that are numbers. NULL if not given
    rate_hz INTEGER,
    max_size INTEGER,            -- of one trace, in bytes
    start_after_ns INTEGER,
    duration_ns INTEGER,
    memory_kb INTEGER,
    peak_kflops INTEGER,         -- from --peak-gflops
    job_size INTEGER             -- of ranks that shared the experiment; 0 if they did not know it
);

CREATE TABLE text_settings (     -- those that are text
    name TEXT NOT NULL,          -- an option without its dashes, or 'job-id'; it may repeat
    value TEXT NOT NULL
);

CREATE TABLE plan_delays (       -- the processes that waited longest for hotloop to plan their counting
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    ns INTEGER NOT NULL
);

CREATE TABLE allowed_cpus (      -- the affinity masks of ranks that shared the experiment
    mask INTEGER NOT NULL,       -- the same in all rows of one
    host TEXT NOT NULL,
    cpu INTEGER NOT NULL
);

CREATE VIEW settings AS          -- the last four tables as text
SELECT row_number() OVER () - 1 AS id, name, CAST(value AS TEXT) AS value FROM (
    SELECT name, value FROM text_settings
    UNION ALL SELECT 'peak-gflops', printf('%.12g', peak_kflops / 1e6) FROM options WHERE peak_kflops NOT NULL
    UNION ALL SELECT 'memory-kb', memory_kb FROM options WHERE memory_kb NOT NULL
    UNION ALL SELECT 'rate', rate_hz FROM options WHERE rate_hz NOT NULL
    UNION ALL SELECT 'max-size', max_size FROM options WHERE max_size NOT NULL
    UNION ALL SELECT 'start-after', printf('%.12g', start_after_ns / 1e9) FROM options WHERE start_after_ns NOT NULL
    UNION ALL SELECT 'duration', printf('%.12g', duration_ns / 1e9) FROM options WHERE duration_ns NOT NULL
    UNION ALL SELECT 'job-size', job_size FROM options WHERE job_size NOT NULL
    UNION ALL SELECT DISTINCT 'allowed-cpus', host || ' ' || group_concat(cpu, ' ') FROM allowed_cpus GROUP BY mask
    UNION ALL SELECT 'plan-wait', pid || ' ' || ns || ' ' || host FROM plan_delays
);
