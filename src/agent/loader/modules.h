/* The ELF files that are mapped in this process, kept up to date as the loader adds and removes them. */
#pragma once

#include "agent/collector.h"
#include "agent/loader/loaded.h"
#include "format/trace.h"

#pragma weak _r_debug /* see register_atfork in agent.c */

enum { MODULES_MAX = 8192 };

typedef struct {
    int (*level)(void);
    int (*thread_number)(void);
    bool safe_in_handler;
} OpenMpRuntime;

/* Never freed or moved. A file that is loaded again gets its old entry back, perhaps at another address. */
struct Module {
    bool present; /* mapped now; all but the record is stale otherwise */
    uint32_t index;
    Loaded loaded;
    EhFrame unwind_data;
    OpenMpRuntime openmp; /* all zeros unless this is such a runtime */
    TraceModule record;
    bool recorded; /* in this process's trace */
    bool seen;     /* by the scan under way */
};

/* Records the modules that are loaded, and follows the loader from now on. PROGRAM is argv[0]. */
void modules_start(const char *program);

/* In a forked child: records them again, in its own trace, if it has one. */
void modules_after_fork(void);

/* Catches up, in a process whose loader could not be followed. Not async-signal-safe. */
void modules_poll(void);

/* The module that holds ADDRESS, or NULL. Takes no lock. */
const Module *modules_find(uint64_t address);

/* The table's entries, present or not, from 0; NULL past the last. */
const Module *modules_at(uint32_t index);

/* Whether a present module might have been unmapped without our knowing yet. */
bool modules_may_be_stale(void);

const char *modules_executable_path(void);

/* libc's own function of that name, never a wrapper of it. */
Function modules_libc_function(const char *name);
