/* What makes the figures of an experiment less certain: first what went wrong in recording and analysis, then
 * what the figures themselves give away. */
#pragma once

#include "model/builds/build_model.h"
#include "model/run/run_model.h"

typedef struct {
    GArray *all; /* of Warning */
    GStringChunk *strings;
} Warnings;

Warnings *warnings_of_run(const RunModel *model);
Warnings *warnings_of_build(const BuildModel *model);
void warnings_free(Warnings *warnings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Warnings, warnings_free)

/* It begins with those of FACTS, which may be NULL. */
Warnings *warnings_new(const Facts *facts);

/* FORMAT makes the message. REMEDY may be NULL. */
void warnings_add(Warnings *warnings, const char *code, const char *remedy, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* The first that has one of CODES, which end with NULL; or NULL. */
const Warning *warnings_find(const Warnings *warnings, const char *const *codes);

static inline const Warning *warnings_at(const Warnings *warnings, guint index)
{
    return &g_array_index(warnings->all, Warning, index);
}
