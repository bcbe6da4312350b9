-- The tables of every profile, from version 1 to version 2, which took numbers and lists out of settings.
CREATE TABLE options AS SELECT
    (SELECT CAST(value AS INTEGER) FROM settings WHERE name = 'rate') AS rate_hz,
    (SELECT CAST(value AS INTEGER) FROM settings WHERE name = 'max-size') AS max_size,
    (SELECT CAST(round(value * 1e9) AS INTEGER) FROM settings WHERE name = 'start-after') AS start_after_ns,
    (SELECT CAST(round(value * 1e9) AS INTEGER) FROM settings WHERE name = 'duration') AS duration_ns,
    (SELECT CAST(value AS INTEGER) FROM settings WHERE name = 'memory-kb') AS memory_kb,
    (SELECT CAST(round(value * 1e6) AS INTEGER) FROM settings WHERE name = 'peak-gflops') AS peak_kflops,
    (SELECT CAST(value AS INTEGER) FROM settings WHERE name = 'job-size') AS job_size;

CREATE TABLE text_settings AS SELECT name, value FROM settings
WHERE name IN ('library', 'category', 'source-dir', 'debug-dir', 'by', 'components', 'ranks', 'job-id') ORDER BY id;

-- 'PID NS HOST'
CREATE TABLE plan_delays AS SELECT substr(rest, instr(rest, ' ') + 1) AS host, pid, CAST(rest AS INTEGER) AS ns
FROM (SELECT CAST(value AS INTEGER) AS pid, substr(value, instr(value, ' ') + 1) AS rest
      FROM settings WHERE name = 'plan-wait');

-- 'HOST CPU CPU…'
CREATE TABLE allowed_cpus AS WITH RECURSIVE words(mask, host, cpu, rest) AS (
    SELECT row_number() OVER (ORDER BY id) - 1, substr(value, 1, instr(value, ' ') - 1), NULL,
           substr(value, instr(value, ' ') + 1) || ' ' FROM settings WHERE name = 'allowed-cpus'
    UNION ALL
    SELECT mask, host, CAST(rest AS INTEGER), substr(rest, instr(rest, ' ') + 1) FROM words WHERE rest != ''
) SELECT mask, host, cpu FROM words WHERE cpu NOT NULL ORDER BY mask, cpu;
