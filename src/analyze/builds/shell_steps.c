#include "analyze/builds/shell_steps.h"

#include <limits.h>
#include <stdbool.h>
#include <string.h>

#define BLANKS " \t\r"
#define SEPARATORS "&|;()\n"
#define REDIRECTIONS "<>"

static char *read_word(const char **position)
{
    GString *word = g_string_new(NULL);
    const char *at = *position;

    for (char quote = 0; *at && (quote || !strchr(BLANKS SEPARATORS REDIRECTIONS, *at)); at++) {
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        else if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
            g_string_append_c(word, *++at);
        else
            g_string_append_c(word, *at);
    }
    *position = at;
    return g_string_free(word, false);
}

static bool skip_redirection(const char **position)
{
    const char *at = *position + g_ascii_isdigit(**position);

    if (*at != '<' && *at != '>')
        return false;
    at += strspn(at, REDIRECTIONS "&");
    at += strspn(at, BLANKS);
    g_free(read_word(&at));
    *position = at;
    return true;
}

static bool is_assignment(const char *text)
{
    while (g_ascii_isalnum(*text) || *text == '_')
        text++;
    return *text == '=';
}

/* Reads up to and including the next separator. */
static GStrv read_step(const char **position)
{
    GPtrArray *words = g_ptr_array_new();
    const char *at = *position;

    while (at += strspn(at, BLANKS), !strchr(SEPARATORS, *at)) {
        if (words->len == 0 && is_assignment(at))
            g_free(read_word(&at));
        else if (!skip_redirection(&at))
            g_ptr_array_add(words, read_word(&at));
    }
    *position = at + (*at != '\0');
    g_ptr_array_add(words, NULL);
    return (GStrv)g_ptr_array_free(words, false);
}

static void visit_line(const char *line, const char *start, bool nested, ShellStepVisitor *visit,
                       void *context)
{
    g_autofree char *directory = g_strdup(start);

    while (*line && strlen(directory) < PATH_MAX) {
        g_auto(GStrv) words = read_step(&line);
        guint count = g_strv_length(words);

        if (count == 2 && g_str_equal(words[0], "cd")) {
            g_autofree char *previous = directory;
            directory = g_canonicalize_filename(words[1], previous);
        } else if (count == 3 && !nested && g_str_has_suffix(words[0], "sh") && g_str_equal(words[1], "-c")) {
            visit_line(words[2], directory, true, visit, context);
        } else if (count > 0) {
            visit(directory, words, context);
        }
    }
}

void shell_steps_visit(const char *line, const char *directory, ShellStepVisitor *visit, void *context)
{
    visit_line(line, directory, false, visit, context);
}
