/* Reads a command's options with GLib. */
#include "cli/command.h"

#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "base/suggest.h"
#include "cli/console.h"

/* ---- Terms ---- */

/* The caller frees the array, and not the names. */
static const char **names_of(Terms *terms)
{
    GPtrArray *names = g_ptr_array_new();

    for (int i = 0; terms(i).name; i++)
        g_ptr_array_add(names, (char *)terms(i).name);
    g_ptr_array_add(names, NULL);
    return (const char **)g_ptr_array_free(names, false);
}

int terms_find(Terms *terms, const char *name)
{
    for (int i = 0; name && terms(i).name; i++)
        if (!g_ascii_strcasecmp(name, terms(i).name))
            return i;
    return -1;
}

bool terms_choose(Terms *terms, const char *kind, const char *name, int *index, GError **error)
{
    g_autofree const char **names = names_of(terms);

    *index = terms_find(terms, name);
    return *index >= 0 || fail_unknown(error, kind, name, names);
}

char *terms_join(Terms *terms, const char *separator)
{
    g_autofree const char **names = names_of(terms);

    return g_strjoinv(separator, (char **)names);
}

/* ---- Help and options ---- */

enum { NARROWEST = 60, USUAL_WIDTH = 80, WIDEST = 100 };

/* Help is wrapped in a pipe too, which mostly leads to a pager. */
static Terminal terminal_for(FILE *out)
{
    Terminal terminal = console_terminal(out);

    terminal.width = terminal.width ? CLAMP(terminal.width, NARROWEST, WIDEST) : USUAL_WIDTH;
    return terminal;
}

static void print_row(const Terminal *terminal, int indent, int width, const char *name, const char *help)
{
    terminal_paragraph(terminal, NULL, help,
                       fprintf(terminal->out, "%*s%-*s ", indent, "", width - indent, name));
}

static void print_option(const Terminal *terminal, const GOptionEntry *option)
{
    g_autofree char *form = command_option_form(option);

    print_row(terminal, option->short_name ? 2 : 6, 27, form, option->description);
}

static void print_paragraphs(const Terminal *terminal, const char *text)
{
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n", -1);

    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        fputc('\n', terminal->out);
        terminal_paragraph(terminal, NULL, *paragraph, 0);
    }
}

void help_print_program(const Command *const *commands, FILE *out)
{
    const Terminal terminal = terminal_for(out);

    fputs("Usage: hotloop COMMAND [ARGUMENT]...\n", out);
    print_paragraphs(&terminal, PROGRAM_DETAILS);
    fputs("\nCommands:\n", out);
    for (const Command *const *command = commands; *command; command++)
        print_row(&terminal, 2, 10, (*command)->name, (*command)->summary);
    print_row(&terminal, 2, 10, "help", HELP_SUMMARY);
    fputs("\nOptions:\n", out);
    print_option(&terminal, &HELP_OPTION);
    print_option(&terminal, &(GOptionEntry){"version", .description = VERSION_DESCRIPTION});
    fputs("\n"
          "Examples:\n"
          "  hotloop run -- mpirun -np 4 ./solver\n"
          "  hotloop report solver.hotloop --table findings\n"
          "  hotloop build -- make -j8\n",
          out);
}

void help_print_command(const Command *command)
{
    const Terminal terminal = terminal_for(stdout);
    g_autofree GOptionEntry *options = command_options(command);
    g_autofree char *ending = g_strconcat(command->details, "\nExit status: ", command->statuses, NULL);

    printf("Usage: hotloop %s %s\n\n%s.\n\nOptions:\n", command->name, command->usage, command->summary);
    for (const GOptionEntry *option = options; option->long_name; option++)
        print_option(&terminal, option);
    for (const Vocabulary *list = command->vocabularies; list && list->option; list++) {
        printf("\n%s:\n", list->title);
        for (int i = 0; list->terms(i).name; i++)
            print_row(&terminal, 2, 19, list->terms(i).name, list->terms(i).help);
    }
    print_paragraphs(&terminal, ending);
    puts("\nExamples:");
    for (const char *const *example = command->examples; *example; example++)
        printf("  %s\n", *example);
}

static gboolean wants_help;

const GOptionEntry HELP_OPTION = {"help", 'h', 0, G_OPTION_ARG_NONE, &wants_help, "show the help"};

GOptionEntry *command_options(const Command *command)
{
    GArray *options = g_array_new(true, false, sizeof(GOptionEntry));

    for (const GOptionEntry *option = command->options; option->long_name; option++)
        if (!(option->flags & G_OPTION_FLAG_HIDDEN))
            g_array_append_vals(options, option, 1);
    g_array_append_vals(options, &HELP_OPTION, 1);
    return (GOptionEntry *)g_array_free(options, false);
}

char *command_option_form(const GOptionEntry *option)
{
    const char letter[] = {'-', option->short_name, ',', ' ', '\0'};

    return g_strconcat(option->short_name ? letter : "", "--", option->long_name,
                       option->arg_description ? " " : NULL, option->arg_description, NULL);
}

int command_misused(const Command *command, const GError *error)
{
    console_complain("%s\nsee `hotloop help %s`", error->message, command->name);
    return command->operands == OPERANDS_COMMAND ? EXIT_OWN_FAILURE : EXIT_USAGE;
}

/* GLib's message ends with the option that it did not know. */
static bool fail_option(const Command *command, const GError *problem, GError **error)
{
    const char *word = strstr(problem->message, " --");
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autofree GOptionEntry *options = command_options(command);

    for (const GOptionEntry *option = options; option->long_name; option++)
        g_ptr_array_add(names, g_strconcat("--", option->long_name, NULL));
    g_ptr_array_add(names, NULL);
    if (word && problem->code == G_OPTION_ERROR_UNKNOWN_OPTION)
        return fail_unknown(error, "option", word + 1, (const char *const *)names->pdata);
    return fail(error, "%c%s", g_ascii_tolower(problem->message[0]), problem->message + 1);
}

/* GLib leaves the "--" in when a word after it starts with a dash. Within a command, one is the command's
 * own. */
static char **operands_in(char **words, Operands operands)
{
    char **dashes = words + 1;

    while (operands != OPERANDS_COMMAND && *dashes && !g_str_equal(*dashes, "--"))
        dashes++;
    if (!g_strcmp0(*dashes, "--")) {
        g_free(*dashes);
        memmove(dashes, dashes + 1, (g_strv_length(dashes + 1) + 1) * sizeof *dashes);
    }
    return words + 1;
}

/* GLib drops the value of an option that takes none, so that --force=no would force. */
static bool check_switches(const Command *command, char **arguments, char **remaining, GError **error)
{
    const unsigned of_the_program = command->operands == OPERANDS_COMMAND ? g_strv_length(remaining + 1) : 0;
    char **const end = arguments + g_strv_length(arguments) - of_the_program;

    for (char **word = arguments + 1; word < end && !g_str_equal(*word, "--"); word++)
        for (const GOptionEntry *option = command->options; option->long_name; option++) {
            g_autofree char *with_value = g_strconcat("--", option->long_name, "=", NULL);

            if (option->arg == G_OPTION_ARG_NONE && g_str_has_prefix(*word, with_value))
                return fail(error, "--%s takes no value\ngive it alone, or leave it out", option->long_name);
        }
    return true;
}

int command_execute(const Command *command, char **arguments)
{
    const GOptionEntry help[] = {HELP_OPTION, {NULL}};
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) problem = NULL;
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = g_strdupv(arguments);

    g_option_context_set_help_enabled(context, false);
    g_option_context_set_strict_posix(context, command->operands == OPERANDS_COMMAND);
    g_option_context_add_main_entries(context, command->options, NULL);
    g_option_context_add_main_entries(context, help, NULL);
    if (!g_option_context_parse_strv(context, &words, &problem)) {
        fail_option(command, problem, &error);
        return command_misused(command, error);
    }
    if (!check_switches(command, arguments, words, &error))
        return command_misused(command, error);
    if (wants_help) {
        help_print_command(command);
        return EXIT_SUCCESS;
    }
    return command->main(operands_in(words, command->operands));
}

int die_of(int number)
{
    sigset_t only;

    prctl(PR_SET_DUMPABLE, 0); /* our core would overwrite the command's */
    signal(number, SIG_DFL);
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number; /* the first process of a container is immune */
}
