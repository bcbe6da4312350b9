/* What the first screens of all kinds of experiment share. */
#include "tables/screen.h"

#include <stdlib.h>
#include <string.h>

#include "model/figures.h"

enum { MOST_WARNINGS = 4 };

static const double SMALLEST_PART_PERCENT = 0.5;

Screen *screen_new(const char *title)
{
    Screen *screen = g_new0(Screen, 1);

    screen->strings = g_string_chunk_new(1 << 10);
    screen->title = g_string_chunk_insert(screen->strings, title);
    screen->headline = g_ptr_array_new_with_free_func(g_free);
    screen->speed = g_ptr_array_new_with_free_func(g_free);
    screen->bar = g_array_new(false, false, sizeof(BarPart));
    screen->tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_free);
    screen->findings = g_ptr_array_new_with_free_func(g_free);
    screen->trust = g_ptr_array_new_with_free_func(g_free);
    screen->notes = g_ptr_array_new_with_free_func(g_free);
    screen->warnings = warnings_new(NULL);
    screen->closing = g_ptr_array_new_with_free_func(g_free);
    return screen;
}

void screen_free(Screen *screen)
{
    g_ptr_array_unref(screen->headline);
    g_ptr_array_unref(screen->speed);
    g_array_unref(screen->bar);
    g_ptr_array_unref(screen->tables);
    g_ptr_array_unref(screen->findings);
    g_ptr_array_unref(screen->trust);
    g_ptr_array_unref(screen->notes);
    warnings_free(screen->warnings);
    g_ptr_array_unref(screen->closing);
    g_string_chunk_free(screen->strings);
    g_free(screen);
}

void screen_add_ending(Screen *screen, const Facts *facts)
{
    if (facts->signal != NONE)
        words_say(screen->headline, "ended by signal %d (%s)", (int)facts->signal,
                  strsignal((int)facts->signal));
    else if (facts->exit_status > 0)
        words_say(screen->headline, "exit status %d", (int)facts->exit_status);
}

void screen_add_table(Screen *screen, Table *table)
{
    if (table->rows->len)
        g_ptr_array_add(screen->tables, table);
    else
        table_free(table);
}

static int larger_first(const void *left, const void *right)
{
    const BarPart *a = left, *b = right;

    return COMPARE(b->percent, a->percent) ?: strcmp(a->name, b->name);
}

void screen_set_bar(Screen *screen, BarPart *parts, size_t count)
{
    BarPart rest = {"the rest", 0};

    qsort(parts, count, sizeof *parts, larger_first);
    for (size_t i = 0; i < count; i++) {
        if (i < SCREEN_BAR_PARTS - 1 && parts[i].percent >= SMALLEST_PART_PERCENT) {
            BarPart part = {g_string_chunk_insert(screen->strings, parts[i].name), parts[i].percent};

            g_array_append_val(screen->bar, part);
        } else {
            rest.percent += parts[i].percent;
        }
    }
    if (rest.percent >= 0.05)
        g_array_append_val(screen->bar, rest);
}

void screen_add_warnings(Screen *screen, Warnings *warnings)
{
    const guint count = warnings->all->len;

    if (count > MOST_WARNINGS + 1) {
        g_array_set_size(warnings->all, MOST_WARNINGS);
        warnings_add(warnings, "more", NULL, "%u more are in --table warnings", count - MOST_WARNINGS);
    }
    warnings_free(screen->warnings);
    screen->warnings = warnings;
}

void screen_close(Screen *screen, const char *directory, const char *next)
{
    const bool is_plain = !directory[strspn(directory, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-+/=,:@")];
    g_autofree char *word = is_plain ? g_strdup(directory) : g_shell_quote(directory);

    words_say(screen->closing, "The experiment is in %s", directory);
    words_say(screen->closing, "For more: hotloop report %s%s %s", *word == '-' ? "./" : "", word, next);
}

void screen_name_page(Screen *screen, const char *path)
{
    g_ptr_array_insert(screen->closing, 1, g_strconcat("In a browser: ", path, NULL));
}
