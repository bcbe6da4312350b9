/* A kind of experiment, run or build: what the commands must know of how the two differ.
 *
 * A profile, a Run or a Build, begins with its Facts, and is passed around as those. */
#pragma once

#include "analyze/analyze.h"
#include "cli/choices.h"
#include "tables/catalog.h"

typedef struct {
    const char *name; /* in the manifest and the profile; also the command that records one */

    /* Whether DIRECTORY/raw holds something to analyse. */
    bool (*has_raw)(const char *directory);

    /* One of the CHOICES that were made and that only this kind takes, such as "--by"; or NULL. */
    const char *(*own_option)(const Choices *choices);

    const TableType *const *tables;
    Terms *table_terms; /* of the same */
} Kind;

extern const Kind RUN_KIND, BUILD_KIND;

Terms run_table_terms, build_table_terms;
