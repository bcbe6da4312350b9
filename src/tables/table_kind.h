/* An entry in a list of tables. Runs and builds each have such a list, of tables made from their own view. */
#pragma once

#include "tables/table.h"

/* Defines the types KIND and MakeKIND, and PREFIX_make, whose table the caller frees. */
#define DEFINE_TABLE_KIND(Kind, prefix, Model)                                                      \
    typedef Table *Make##Kind(const Model *model);                                                  \
    typedef struct {                                                                                \
        const char *name;                                                                           \
        const char *help;        /* one line */                                                     \
        Make##Kind *make;        /* for CSV and JSON, and for people unless there is a digest */    \
        Make##Kind *make_digest; /* for text and Markdown, where people want other rows; or NULL */ \
    } Kind;                      /* NOLINT(bugprone-macro-parentheses): a type */                   \
    static inline Table *prefix##_make(const Kind *table, const Model *model, bool for_people)      \
    {                                                                                               \
        return for_people && table->make_digest ? table->make_digest(model) : table->make(model);   \
    }
