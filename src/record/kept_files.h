/* hotloop's own part in keeping the files that ran. See format/kept_file.h. */
#pragma once

#include "binary/elf/image.h"
#include "format/kept_file.h"

/* Makes the folder for the copies in RAW, the experiment's. If the traces go to another folder, TRACES, that
 * gets a link to it until kept_files_leave, so that a job keeps each file once. */
void kept_files_prepare(const char *raw, const char *traces);
void kept_files_leave(const char *traces);

/* Does for a process that is sampled from outside what the agent does for its own. */
void kept_files_add(const char *traces, const TraceModule *module, const Image *image);

/* The path of the copy called NAME if there is one, and ORIGINAL no longer has its bytes. The caller frees
 * it. */
char *kept_files_find(const char *raw, const KeptName *name, const char *original);

/* When the run has ended: the first keeps a copy for good, and the second deletes all others. */
void kept_files_retain(const char *raw, const KeptName *name);
void kept_files_discard(const char *raw);
