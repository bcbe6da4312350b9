/* Guesses what a misspelt word was meant to be. */
#include "base/suggest.h"

#include <string.h>

#include "base/error.h"

/* Levenshtein's, without regard to case. */
static size_t edit_distance(const char *from, const char *to)
{
    const size_t length = strlen(to);
    g_autofree size_t *costs = g_new0(size_t, length + 1);

    for (size_t j = 0; j <= length; j++)
        costs[j] = j;
    for (; *from; from++) {
        size_t diagonal = costs[0]++;

        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(*from) != g_ascii_tolower(to[j - 1]));

            diagonal = costs[j];
            costs[j] = MIN(replaced, MIN(costs[j], costs[j - 1]) + 1);
        }
    }
    return costs[length];
}

const char *suggest_closest(const char *word, const char *const *choices)
{
    const size_t length = strlen(word);
    size_t least = length <= 2 ? 2 : MAX(3, length / 2); /* too far already */
    const char *best = NULL;

    for (; *choices; choices++) {
        size_t distance = length > 2 && g_str_has_prefix(*choices, word) ? 1 : edit_distance(word, *choices);

        if (distance < least) {
            least = distance;
            best = *choices;
        }
    }
    return best;
}

bool fail_unknown(GError **error, const char *kind, const char *word, const char *const *choices)
{
    const char *meant = suggest_closest(word, choices);
    g_autofree char *question = meant ? g_strdup_printf("; did you mean '%s'?", meant) : g_strdup("");
    g_autofree char *list = g_strjoinv(", ", (char **)choices);

    return fail(error, "unknown %s '%s'%s\nthe %ss are %s", kind, word, question, kind, list);
}
