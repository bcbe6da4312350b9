/* Reads a command's options with GLib, and prints its help. */
#include "cli/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/suggest.h"
#include "cli/console.h"

/* GLib's own help would do, but for the question marks that it prints outside a UTF-8 locale. */
void command_print_help(const Command *command)
{
    printf("Usage: hotloop %s %s\n\n%s.\n\nOptions:\n", command->name, command->usage, command->summary);
    for (const GOptionEntry *option = command->options; option->long_name; option++) {
        const char letter[] = {'-', option->short_name, ',', '\0'};
        g_autofree char *form = g_strjoin(" ", option->long_name, option->arg_description, NULL);

        printf("  %3s --%-20s%s\n", option->short_name ? letter : "", form, option->description);
    }
    printf("  -h, --%-20sshow this help\n\n", "help");
    command->print_details();
}

int command_misused(const Command *command, const GError *error)
{
    console_complain("%s\nsee `hotloop help %s`", error->message, command->name);
    return command->usage_status;
}

/* GLib's message ends with the option that it did not know. */
static bool fail_option(const Command *command, const GError *problem, GError **error)
{
    const char *word = strstr(problem->message, " --");
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    for (const GOptionEntry *option = command->options; option->long_name; option++)
        g_ptr_array_add(names, g_strconcat("--", option->long_name, NULL));
    g_ptr_array_add(names, NULL);
    if (word && problem->code == G_OPTION_ERROR_UNKNOWN_OPTION)
        return fail_unknown(error, "option", word + 1, (const char *const *)names->pdata);
    return fail(error, "%c%s", g_ascii_tolower(problem->message[0]), problem->message + 1);
}

int command_execute(const Command *command, char **arguments)
{
    gboolean wants_help = false;
    const GOptionEntry help[] = {{"help", 'h', 0, G_OPTION_ARG_NONE, &wants_help}, {NULL}};
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) problem = NULL;
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = g_strdupv(arguments);

    g_option_context_set_help_enabled(context, false);
    g_option_context_set_strict_posix(context, command->runs_command);
    g_option_context_add_main_entries(context, command->options, NULL);
    g_option_context_add_main_entries(context, help, NULL);
    if (!g_option_context_parse_strv(context, &words, &problem)) {
        fail_option(command, problem, &error);
        return command_misused(command, error);
    }
    if (wants_help) {
        command_print_help(command);
        return EXIT_SUCCESS;
    }

    /* GLib leaves the "--" in when a word after it starts with a dash. */
    return command->main(g_strcmp0(words[1], "--") ? words + 1 : words + 2);
}
