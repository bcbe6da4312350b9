-- A run's profile, from version 1 to version 2.
ALTER TABLE processes ADD COLUMN rank_from_mpi INTEGER NOT NULL DEFAULT 0;
ALTER TABLE processes ADD COLUMN spawned_world TEXT;
ALTER TABLE processes ADD COLUMN spawned INTEGER NOT NULL DEFAULT 0;

ALTER TABLE process_modules ADD COLUMN unwatched INTEGER;
ALTER TABLE loops ADD COLUMN unknown_instructions INTEGER NOT NULL DEFAULT 0;
CREATE TABLE misses (
    process_id INTEGER NOT NULL REFERENCES processes,
    function_id INTEGER NOT NULL REFERENCES functions,
    entries INTEGER NOT NULL
);
