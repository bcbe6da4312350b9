/* What the process's MPI library says of it, which beats any launcher's variable. */
#pragma once

#include "agent/loaded.h"
#include "format/launcher.h"

/* IMAGE is the record of the program as it began, and PLACEMENT what the launcher said. Both must last. */
void mpi_start(const TraceImage *image, const Placement *placement);

/* Call these when a file has been mapped, before any of its code runs; and when it is gone. */
void mpi_note_loaded(const Loaded *loaded, const char *path);
void mpi_note_unloaded(const Loaded *loaded);
