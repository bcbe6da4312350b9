/* What bash and zsh must know of the commands. completion.bash and completion.zsh put it to use. */
#include <stdio.h>

#include "cli/command.h"
#include "command_reference.h"

/* A kind of word that a shell can find by itself. */
typedef struct {
    const char *bash; /* a case of _hotloop_offer */
    const char *zsh;  /* an action of _arguments */
} Completer;

static const Completer DIRECTORIES = {"directories", "_files -/"}, FILES = {"files", "_files"},
                       PIDS = {"pids", "_pids"}, ANYTHING = {"nothing", " "};

static const Completer OPERANDS[] = {
    [OPERANDS_NONE] = {"nothing", NULL},
    [OPERANDS_DIRECTORIES] = {"directories", "*:experiment:_files -/"},
    [OPERANDS_BINARY] = {"binaries", ":binary:_hotloop_binaries"},
    [OPERANDS_COMMAND] = {"command", "(-)*:: :_hotloop_profiled"},
};

static const Completer *completer_of(const GOptionEntry *option)
{
    const char *argument = option->arg_description;

    return g_str_equal(argument, "DIR")    ? &DIRECTORIES
           : g_str_equal(argument, "FILE") ? &FILES
           : g_str_equal(argument, "PID")  ? &PIDS
                                           : &ANYTHING;
}

/* The next list of words for OPTION, from LIST on; or NULL. */
static const Vocabulary *find_vocabulary(const Vocabulary *list, const GOptionEntry *option)
{
    for (; list && list->option; list++)
        if (g_str_equal(list->option, option->long_name))
            return list;
    return NULL;
}

/* ---- bash ---- */

static void print_bash_option(const Command *command, const GOptionEntry *option)
{
    const Vocabulary *list = find_vocabulary(command->vocabularies, option);

    printf("    '%s --%s'", command->name, option->long_name);
    if (option->short_name)
        printf(" | '%s -%c'", command->name, option->short_name);
    printf(") kind='%s", list ? "words" : completer_of(option)->bash);
    for (; list; list = find_vocabulary(list + 1, option)) {
        g_autofree char *names = terms_join(list->terms, " ");

        printf(" %s", names);
    }
    puts("' ;;");
}

static void print_bash_command(const Command *command)
{
    g_autofree GOptionEntry *options = command_options(command);

    printf("    '%s operands') kind=%s ;;\n", command->name, OPERANDS[command->operands].bash);
    printf("    '%s options') kind='words", command->name);
    for (const GOptionEntry *option = options; option->long_name; option++)
        printf(" --%s", option->long_name);
    puts("' ;;");
    for (const GOptionEntry *option = options; option->long_name; option++)
        if (option->arg_description)
            print_bash_option(command, option);
}

void print_bash(void)
{
    fputs("# Completion of hotloop for bash.\n"
          "\n"
          "# Sets `kind` to what completes the subject that the arguments name; for a flag, to the empty "
          "word.\n"
          "_hotloop_look_up() {\n"
          "    case \"$1${2:+ $2}\" in\n"
          "    commands) kind='words",
          stdout);
    for (const Command *const *command = COMMANDS; *command; command++)
        printf(" %s", (*command)->name);
    puts(" help' ;;");
    for (const Command *const *command = COMMANDS; *command; command++)
        print_bash_command(*command);
    puts("    *) kind= ;;\n"
         "    esac\n"
         "}\n");
}

/* ---- zsh ---- */

static void print_zsh_word(const char *word)
{
    g_autofree char *quoted = g_shell_quote(word);

    printf("        %s\n", quoted);
}

static void print_zsh_term(const char *name, const char *help)
{
    g_autofree char *pair = g_strconcat(name, ":", help, NULL);

    print_zsh_word(pair);
}

/* A function that offers the words of OPTION, under their titles. */
static void print_zsh_words(const Command *command, const GOptionEntry *option, const Vocabulary *list)
{
    printf("_hotloop_%s_%s() {\n    local -a terms\n    local result=1\n", command->name, option->long_name);
    for (int number = 1; list; list = find_vocabulary(list + 1, option), number++) {
        g_autofree char *title = g_shell_quote(list->title);

        puts("    terms=(");
        for (int i = 0; list->terms(i).name; i++)
            print_zsh_term(list->terms(i).name, list->terms(i).help);
        printf("    )\n    _describe -t %s-%d %s terms && result=0\n", option->long_name, number, title);
    }
    puts("    return result\n}\n");
}

static void print_zsh_option(const Command *command, const GOptionEntry *option)
{
    g_autoptr(GString) rest = g_string_new(option->description);
    g_autofree char *prefix = option->arg == G_OPTION_ARG_FILENAME_ARRAY ? g_strdup("*")
                              : option->short_name
                                  ? g_strdup_printf("(-%c --%s)", option->short_name, option->long_name)
                                  : g_strdup("");

    g_string_replace(rest, "]", "\\]", 0);
    g_string_append_c(rest, ']');
    if (find_vocabulary(command->vocabularies, option))
        g_string_append_printf(rest, ":%s:_hotloop_%s_%s", option->arg_description, command->name,
                               option->long_name);
    else if (option->arg_description)
        g_string_append_printf(rest, ":%s:%s", option->arg_description, completer_of(option)->zsh);

    g_autofree char *by_name = g_strdup_printf("%s--%s%s[%s", prefix, option->long_name,
                                               option->arg_description ? "=" : "", rest->str);
    g_autofree char *by_letter = g_strdup_printf("%s-%c[%s", prefix, option->short_name, rest->str);

    print_zsh_word(by_name);
    if (option->short_name)
        print_zsh_word(by_letter);
}

static void print_zsh_command(const Command *command)
{
    g_autofree GOptionEntry *options = command_options(command);

    for (const GOptionEntry *option = options; option->long_name; option++) {
        const Vocabulary *list = find_vocabulary(command->vocabularies, option);

        if (list)
            print_zsh_words(command, option, list);
    }
    printf("_hotloop_%s() {\n    local -a specs=(\n", command->name);
    for (const GOptionEntry *option = options; option->long_name; option++)
        print_zsh_option(command, option);
    if (OPERANDS[command->operands].zsh)
        print_zsh_word(OPERANDS[command->operands].zsh);
    printf("    )\n    _arguments -S %s: $specs\n}\n\n",
           command->operands == OPERANDS_COMMAND ? "-A '-*' " : "");
}

void print_zsh(void)
{
    puts("#compdef hotloop\n\n_hotloop_commands() {\n    local -a terms=(");
    for (const Command *const *command = COMMANDS; *command; command++)
        print_zsh_term((*command)->name, (*command)->summary);
    print_zsh_term("help", HELP_SUMMARY);
    puts("    )\n    _describe -t commands command terms\n}\n");
    for (const Command *const *command = COMMANDS; *command; command++)
        print_zsh_command(*command);
}
