/* The error for a word that is none of those allowed. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The one of CHOICES, which end with NULL, that WORD is probably a misspelling of; or NULL. */
const char *suggest_closest(const char *word, const char *const *choices);

/* Sets ERROR to say that WORD is no known KIND, such as "table"; it names the one of CHOICES that was
 * probably meant, and lists them all. CHOICES ends with NULL. Returns false. */
bool fail_unknown(GError **error, const char *kind, const char *word, const char *const *choices);
