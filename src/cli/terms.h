/* The words that an option takes, such as the names of tables. One list serves the option, its errors, the
 * help, the man page and the shells' completion. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *name;
    const char *help; /* one line */
} Term;

/* A list of them. The name is NULL at the index after the last. */
typedef Term Terms(int index);

/* The index of NAME, in any letter case. -1 if it is none of them, or NULL. */
int terms_find(Terms *terms, const char *name);

/* The same, or an error that calls NAME an unknown KIND, and says what was probably meant. */
bool terms_choose(Terms *terms, const char *kind, const char *name, int *index, GError **error);

/* Their names. The caller frees it. */
char *terms_join(Terms *terms, const char *separator);

/* Defines the Terms FUNCTION of TABLES, a list in tables/catalog.h. */
#define DEFINE_TABLE_TERMS(function, tables)                                                          \
    Term function(int index)                                                                          \
    {                                                                                                 \
        return (tables)[index] ? (Term){(tables)[index]->name, (tables)[index]->help} : (Term){NULL}; \
    }
