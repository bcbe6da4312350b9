/* The reference of the commands, as Markdown and as a man page. One walk serves both, through a Markup. */
#include <stdio.h>

#include "cli/command.h"
#include "command_reference.h"

/* Each is a format for printf, of texts that have been escaped. */
typedef struct {
    char *(*escape)(const char *text, bool is_code);
    const char *code;
    const char *command, *paragraph;
    const char *list, *item; /* the title; a name and its meaning */
    const char *block_start, *block_line, *block_end;
} Markup;

static const Term ENVIRONMENT[] = {
    {"NO_COLOR", "No colour, if it is not empty. There is never any in a file or a pipe."},
    {"TERM", "If it is `dumb`: no colour, status line or progress bar."},
    {"COLUMNS", "The width, where the output is not a terminal that knows its own."},
    {"LC_ALL, LC_CTYPE, LANG", "Text is plain ASCII unless the first of these that is set names UTF-8."},
    {"XDG_CACHE_HOME",
     "Plans for counting, peaks and ceilings are kept in its folder `hotloop`. The default is `~/.cache`."},
    {"TMPDIR", "Holds the socket at which a running program asks for plans."},
    {"HOTLOOP_OUTPUT", "Where `hotloop launch` records."},
};

/* Code in TEXT is what stands between backquotes, and any option. */
static char *mark_up(const Markup *markup, const char *text)
{
    g_auto(GStrv) parts = g_regex_split_simple("(?|`([^`]*)`|(?<![\\w-])(--?[a-z][a-z-]*))", text, 0, 0);
    GString *result = g_string_new(NULL);

    for (int i = 0; parts[i]; i++) {
        const bool is_code = i % 2;
        g_autofree char *escaped = markup->escape(parts[i], is_code);

        g_string_append_printf(result, is_code ? markup->code : "%s", escaped);
    }
    return g_string_free(result, false);
}

static void print_text(const Markup *markup, const char *format, const char *text)
{
    g_autofree char *marked = mark_up(markup, text);

    printf(format, marked);
}

static void print_item(const Markup *markup, const char *name, const char *meaning)
{
    g_autofree char *escaped = markup->escape(name, true), *marked = mark_up(markup, meaning);

    printf(markup->item, escaped, marked);
}

static void print_block(const Markup *markup, const char *const *lines)
{
    fputs(markup->block_start, stdout);
    for (; *lines; lines++) {
        g_autofree char *escaped = markup->escape(*lines, true);

        printf(markup->block_line, escaped);
    }
    fputs(markup->block_end, stdout);
}

static void print_command(const Markup *markup, const Command *command)
{
    g_autofree char *usage = g_strconcat("hotloop ", command->name, " ", command->usage, NULL);
    g_autofree char *text =
        g_strconcat(command->summary, ".\n", command->details, "\nExit status: ", command->statuses, NULL);
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n", -1);
    g_autofree GOptionEntry *options = command_options(command);

    printf(markup->command, command->name);
    print_block(markup, (const char *const[]){usage, NULL});
    for (char **paragraph = paragraphs; *paragraph; paragraph++)
        print_text(markup, markup->paragraph, *paragraph);
    printf(markup->list, "Options");
    for (const GOptionEntry *option = options; option->long_name; option++) {
        g_autofree char *form = command_option_form(option);

        print_item(markup, form, option->description);
    }
    for (const Vocabulary *list = command->vocabularies; list && list->option; list++) {
        print_text(markup, markup->list, list->title);
        for (int i = 0; list->terms(i).name; i++)
            print_item(markup, list->terms(i).name, list->terms(i).help);
    }
    printf(markup->paragraph, "Examples:");
    print_block(markup, command->examples);
}

static void print_commands(const Markup *markup)
{
    for (const Command *const *command = COMMANDS; *command; command++)
        print_command(markup, *command);
}

static void print_environment(const Markup *markup)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ENVIRONMENT); i++)
        print_item(markup, ENVIRONMENT[i].name, ENVIRONMENT[i].help);
}

/* ---- Markdown ---- */

static char *escape_markdown(const char *text, bool is_code)
{
    GString *escaped = g_string_new(text);

    if (!is_code) {
        g_string_replace(escaped, "|", "\\|", 0);
        g_string_replace(escaped, "*", "\\*", 0);
    }
    return g_string_free(escaped, false);
}

void print_markdown(void)
{
    static const Markup markup = {
        .escape = escape_markdown,
        .code = "`%s`",
        .command = "\n## hotloop %s\n",
        .paragraph = "\n%s\n",
        .list = "\n| %s | |\n|---|---|\n",
        .item = "| `%s` | %s |\n",
        .block_start = "\n```sh\n",
        .block_line = "%s\n",
        .block_end = "```\n",
    };

    print_commands(&markup);
    puts("\n## Environment");
    printf(markup.list, "Variables");
    print_environment(&markup);
}

/* ---- man ---- */

/* In code, groff must not turn a character into its typographic twin, which no shell would take. */
static char *escape_roff(const char *text, bool is_code)
{
    GString *escaped = g_string_new(NULL);

    for (const char *at = text; *at; at = g_utf8_next_char(at))
        if (*at == '\\')
            g_string_append(escaped, "\\e");
        else if (is_code && *at == '-')
            g_string_append(escaped, "\\-");
        else if (is_code && (*at == '\'' || *at == '~'))
            g_string_append(escaped, *at == '~' ? "\\(ti" : "\\(aq");
        else if (g_ascii_isprint(*at))
            g_string_append_c(escaped, *at);
        else
            g_string_append_printf(escaped, "\\[u%04X]", g_utf8_get_char(at));
    return g_string_free(escaped, false);
}

void print_man(void)
{
    static const Markup markup = {
        .escape = escape_roff,
        .code = "\\fB%s\\fR",
        .command = ".SS hotloop %s\n",
        .paragraph = ".PP\n\\&%s\n",
        .list = ".PP\n%s:\n",
        .item = ".TP\n\\fB%s\\fR\n\\&%s\n",
        .block_start = ".PP\n.RS 4\n.EX\n",
        .block_line = "\\&%s\n",
        .block_end = ".EE\n.RE\n",
    };

    puts(".TH HOTLOOP 1 \"\" \"hotloop " HOTLOOP_VERSION "\" \"User Commands\"\n"
         ".nr HY 0\n"
         ".nh\n"
         ".ad l\n"
         ".SH NAME\n"
         "hotloop \\- " PROGRAM_SUMMARY "\n"
         ".SH SYNOPSIS\n"
         ".nf");
    for (const Command *const *command = COMMANDS; *command; command++) {
        g_autofree char *usage = escape_roff((*command)->usage, true);

        printf("\\fBhotloop %s\\fR %s\n", (*command)->name, usage);
    }
    puts("\\fBhotloop help\\fR [COMMAND]\n"
         "\\fBhotloop \\-\\-version\\fR\n"
         ".fi\n"
         ".SH DESCRIPTION\n" PROGRAM_DETAILS "\n"
         ".SH COMMANDS");
    print_commands(&markup);
    puts(".SH ENVIRONMENT");
    print_environment(&markup);
}
