#include "base/quote.h"

#include <glib.h>
#include <stdbool.h>

/* A table, since the commands of a large build come to gigabytes. */
static const bool is_plain[256] = {
    ['a' ... 'z'] = true, ['@' ... 'Z'] = true, ['+' ... ':'] = true,
    ['%'] = true,         ['='] = true,         ['_'] = true,
};

static void append_word(GString *command, const char *word)
{
    const char *end = word;

    while (is_plain[(unsigned char)*end])
        end++;
    if (end > word && !*end) {
        g_string_append_len(command, word, end - word);
        return;
    }

    g_autofree char *quoted = g_shell_quote(word);

    g_string_append(command, quoted);
}

char *quote_command(const char *const *words)
{
    GString *command = g_string_sized_new(1000);

    for (; words && *words; words++) {
        if (command->len)
            g_string_append_c(command, ' ');
        append_word(command, *words);
    }
    return g_string_free(command, false);
}
