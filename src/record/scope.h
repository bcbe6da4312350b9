/* The part of a run that is to be measured: --start-after, --duration and --ranks. */
#pragma once

#include "record/manifest.h"

typedef struct {
    int64_t start_after_ns;
    int64_t duration_ns; /* 0 for no end */
    const char *ranks;   /* see format/scope.h; NULL for all */
} Scope;

/* What MANIFEST's settings say. The list of ranks stays MANIFEST's. */
Scope scope_of(const Manifest *manifest);

/* Ends the WORDS of TRACE_SETTINGS_VARIABLE with SCOPE, for a command that starts now. */
void scope_append_settings(Scope scope, GString *words);
