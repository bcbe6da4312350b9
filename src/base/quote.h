/* Commands as one would type them into a shell. */
#pragma once

/* Joins WORDS, which end with NULL or are NULL, and quotes those that need it. The caller frees the result.
 */
char *quote_command(const char *const *words);
