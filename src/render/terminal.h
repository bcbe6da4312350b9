/* Text on a terminal: what may be shown, how wide it is, and its colours.
 *
 * Symbols, paths and commands are any bytes. They pass through terminal_clean first; the other functions
 * take its result. Widths are in display cells. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    FILE *out;
    int width; /* 0 for a file or a pipe, which has none */
    bool colour;
    bool unicode; /* else ASCII */
} Terminal;

/* The parameters of an SGR escape sequence. */
#define STYLE_BOLD "1"
#define STYLE_FAINT "2"
#define STYLE_RED "31"
#define STYLE_GREEN "32"
#define STYLE_BLUE "34"
#define STYLE_WARNING "1;33"

/* Whether CHARACTER only shows itself: it moves no cursor, and does not reorder the text around it. */
bool terminal_is_harmless(gunichar character);

/* How many bytes at the start of TEXT are printable ASCII, as nearly all texts are throughout. */
size_t terminal_plain_length(const char *text);

/* TEXT with all else spelled out, as in \x1b and \u202e. Without UNICODE the result is ASCII. */
char *terminal_clean(const char *text, bool unicode);

int terminal_width(const char *text);

/* TEXT in at most WIDTH cells, with an ellipsis in place of its end, or with CUT_START of its start. */
char *terminal_cut(const Terminal *terminal, const char *text, int width, bool cut_start);

/* Where a line of WIDTH cells ends in TEXT: at a space if it can, else inside the word if SPLIT_WORDS, else
 * after it. */
const char *terminal_line_end(const char *text, int width, bool split_words);

/* Writes TEXT in STYLE, which may be NULL. */
void terminal_put(const Terminal *terminal, const char *style, const char *text);

void terminal_repeat(const Terminal *terminal, const char *style, const char *glyph, int count);

/* Cleans TEXT and writes it as a paragraph, broken at spaces to fit the terminal. The cursor is in column
 * INDENT, as the later lines will be. A word that fits no line is left whole, so that a path can be copied.
 */
void terminal_paragraph(const Terminal *terminal, const char *style, const char *text, int indent);
