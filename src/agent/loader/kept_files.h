/* Copies a file that the program has loaded, as format/kept_file.h says. It must be done now and from here:
 * a moment later the process may have ended, and its file been overwritten. A hard link would not survive
 * that, and would change the file's count of links. */
#pragma once

#include "format/trace.h"

/* Call it for one module at a time. A file that cannot be copied is only not kept. */
void kept_files_add(const TraceModule *module);
