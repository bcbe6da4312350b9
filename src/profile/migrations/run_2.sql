-- A run's profile, from version 1 to version 2.
ALTER TABLE processes ADD COLUMN rank_from_mpi INTEGER NOT NULL DEFAULT 0;
ALTER TABLE processes ADD COLUMN spawned_world TEXT;
ALTER TABLE processes ADD COLUMN spawned INTEGER NOT NULL DEFAULT 0;
