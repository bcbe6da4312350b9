#include "tables/focus/tables.h"

const FocusTable *const FOCUS_TABLES[] = {
    &ABOUT_TABLE, &SOURCE_TABLE, &ASSEMBLY_TABLE, &CALLERS_TABLE, &THREADS_TABLE, NULL,
};
