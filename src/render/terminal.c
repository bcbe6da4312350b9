/* Cleans, measures, cuts and colours text. */
#include "render/terminal.h"

#include <string.h>

/* The signs in hotloop's own words. */
static const struct {
    gunichar sign;
    const char *ascii;
} stand_ins[] = {
    {u'×', "x"}, {u'±', "+-"}, {u'–', "-"},  {u'·', "|"},  {u'…', "..."}, {u'µ', "u"}, {u'▼', "v"},
    {u'►', ">"}, {u'○', "o"},  {u'≤', "<="}, {u'≥', ">="}, {u'│', "|"},   {u'┌', "+"}, {u'←', "<-"},
};

bool terminal_is_harmless(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);

    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT && type != G_UNICODE_LINE_SEPARATOR &&
           type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

static void spell_out(GString *clean, gunichar character)
{
    for (size_t i = 0; i < G_N_ELEMENTS(stand_ins); i++) {
        if (stand_ins[i].sign == character) {
            g_string_append(clean, stand_ins[i].ascii);
            return;
        }
    }
    g_string_append_printf(clean,
                           character < 0x80      ? "\\x%02x"
                           : character <= 0xffff ? "\\u%04x"
                                                 : "\\U%08x",
                           character);
}

size_t terminal_plain_length(const char *text)
{
    const char *end = text;

    while (*end >= ' ' && *end <= '~')
        end++;
    return end - text;
}

char *terminal_clean(const char *text, bool unicode)
{
    if (!text[terminal_plain_length(text)])
        return g_strdup(text);

    GString *clean = g_string_new(NULL);

    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);

        if (!g_unichar_validate(character)) {
            g_string_append_printf(clean, "\\x%02x", (guchar)*text++);
            continue;
        }
        if (terminal_is_harmless(character) && (unicode || character < 0x80))
            g_string_append_unichar(clean, character);
        else
            spell_out(clean, character);
        text = g_utf8_next_char(text);
    }
    return g_string_free(clean, false);
}

static int cells_at(const char *text)
{
    if ((guchar)*text < 0x80)
        return 1;

    gunichar character = g_utf8_get_char(text);

    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

int terminal_width(const char *text)
{
    int width = (int)terminal_plain_length(text);

    for (text += width; *text; text = g_utf8_next_char(text))
        width += cells_at(text);
    return width;
}

char *terminal_cut(const Terminal *terminal, const char *text, int width, bool cut_start)
{
    const char *ellipsis = terminal->unicode ? "…" : "..";
    int rest = terminal_width(text), room = width - terminal_width(ellipsis);
    const char *cut = text;

    if (rest <= width)
        return g_strdup(text);
    if (room < 0)
        return g_strdup("");
    if (cut_start) {
        for (; rest > room; cut = g_utf8_next_char(cut))
            rest -= cells_at(cut);
        return g_strconcat(ellipsis, cut, NULL);
    }
    for (; cells_at(cut) <= room; cut = g_utf8_next_char(cut))
        room -= cells_at(cut);
    return g_strdup_printf("%.*s%s", (int)(cut - text), text, ellipsis);
}

void terminal_put(const Terminal *terminal, const char *style, const char *text)
{
    if (terminal->colour && style && *text)
        fprintf(terminal->out, "\033[%sm%s\033[0m", style, text);
    else
        fputs(text, terminal->out);
}

void terminal_repeat(const Terminal *terminal, const char *style, const char *glyph, int count)
{
    g_autoptr(GString) run = g_string_new(NULL);

    for (int i = 0; i < count; i++)
        g_string_append(run, glyph);
    terminal_put(terminal, style, run->str);
}

const char *terminal_line_end(const char *text, int width, bool split_words)
{
    const char *space = NULL, *at = text;

    for (; *at; at = g_utf8_next_char(at)) {
        if (*at == ' ' && at > text)
            space = at;
        width -= cells_at(at);
        if (width < 0 && space)
            return space;
        if (width < 0 && split_words && at > text)
            break;
    }
    return at;
}

void terminal_paragraph(const Terminal *terminal, const char *style, const char *text, int indent)
{
    g_autofree char *clean = terminal_clean(text, terminal->unicode);
    const int width = terminal->width ? terminal->width - indent : G_MAXINT;
    const char *rest = clean;

    do {
        const char *end = terminal_line_end(rest, width, false);
        g_autofree char *line = g_strndup(rest, end - rest);

        fprintf(terminal->out, "%*s", rest == clean ? 0 : indent, "");
        terminal_put(terminal, style, line);
        fputc('\n', terminal->out);
        rest = end + strspn(end, " ");
    } while (*rest);
}
