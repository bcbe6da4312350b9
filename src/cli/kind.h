/* A kind of experiment, run or build: all that the commands must know of how the two differ.
 *
 * A profile, a Run or a Build, begins with its Facts, and is passed around as those. */
#pragma once

#include "analyze/analyze.h"
#include "cli/choices.h"
#include "tables/catalog.h"
#include "tables/page/page.h"
#include "tables/screen.h"

typedef struct {
    const char *name; /* in the manifest and the profile; also the command that records one */

    /* Whether DIRECTORY/raw holds something to analyse. */
    bool (*has_raw)(const char *directory);
    Facts *(*analyze)(const Analysis *analysis, GError **error);
    Facts *(*read)(const char *path, GError **error);
    bool (*write)(const Facts *profile, const char *path, GError **error);
    void (*free)(Facts *profile);

    /* As improve_run; NULL if no option adds to a stored profile. */
    bool (*improve)(Facts **profile, const char *directory, const Manifest *manifest, const Choices *choices);

    /* One of the CHOICES that were made and that only this kind takes, such as "--by"; or NULL. */
    const char *(*own_option)(const Choices *choices);

    /* Both arguments must outlast the model. */
    void *(*model_new)(const Facts *profile, const Choices *choices);
    void (*model_free)(void *model);

    const TableType *const *tables;
    Terms *table_terms; /* of the same */
    Screen *(*screen)(const void *model, const char *directory);
    Page *(*page)(const void *model);
} Kind;

extern const Kind RUN_KIND, BUILD_KIND;

Terms run_table_terms, build_table_terms;
