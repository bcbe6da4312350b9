/* What the profile of every kind of experiment holds. facts.sql describes the columns. */
#pragma once

#include <stdbool.h>

#include "base/settings.h"

enum { PROFILE_VERSION = 2 };

/* The index of a row in its table. */
typedef int32_t Id;

/* No row, or not measured: NULL in the database. */
enum { NONE = -1 };

typedef struct {
    const char *kind; /* "run" or "build" */
    const char *name;
    const char *command; /* quoted as for a shell */
    const char *directory;
    const char *started; /* ISO 8601 */
    const char *hotloop_version;
    int64_t wall_ns; /* of the command. This and the next three are NONE if hotloop did not see it end */
    int64_t cpu_ns;  /* of the command and all that it waited for, by the kernel's account */
    int64_t exit_status, signal; /* one of them is NONE */
    GArray *warnings;
    Settings settings;
    GStringChunk *strings;
} Facts;

/* Whether the profile at PATH can be opened, and is of that KIND. */
bool profile_holds(const char *path, const char *kind);

void facts_init(Facts *facts, const char *kind);
void facts_clear(Facts *facts);

/* A copy of TEXT that lasts as long as FACTS. NULL stays NULL. */
const char *facts_keep(Facts *facts, const char *text);

/* Adds a warning, unless it is there already. REMEDY may be NULL. */
void facts_warn(Facts *facts, const char *code, const char *remedy, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* The number of rows in a table, as the type to count ids with. */
static inline Id rows_in(const GArray *table)
{
    return (Id)table->len;
}

#define ROW_ACCESSOR(Owner, owner, Row, row, table)                       \
    static inline Row *owner##_##row(const Owner *self, Id id)            \
    {                                                                     \
        return &g_array_index(self->table, Row, id);                      \
    }                                                                     \
    static inline Id owner##_add_##row(Owner *self, const Row *new_row)   \
    {                                                                     \
        return rows_in(g_array_append_vals(self->table, new_row, 1)) - 1; \
    }

/* Of the name, the command and the warnings. */
void facts_mask_secrets(Facts *facts);
