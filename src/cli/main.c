/* The hotloop program: finds the command that its first argument names.
 *
 * It never calls setlocale, so numbers have a decimal point wherever it runs. */
#include <stdlib.h>

#include "base/suggest.h"
#include "cli/command.h"
#include "cli/console.h"

static const Command *const commands[] = {&RUN_COMMAND,    &BUILD_COMMAND,   &LAUNCH_COMMAND,
                                          &REPORT_COMMAND, &COMPARE_COMMAND, &EXPORT_COMMAND,
                                          &LOOPS_COMMAND,  &DOCTOR_COMMAND};

static void print_help(FILE *out)
{
    fputs("Usage: hotloop COMMAND [ARGUMENT]...\n"
          "\n"
          "Shows where a program's time goes, across its MPI ranks and OpenMP threads.\n"
          "Shows what each component of a build costs in time and memory.\n"
          "It needs no recompiling, no root and no hardware counters.\n"
          "\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-8s%s\n", commands[i]->name, commands[i]->summary);
    fputs("  help    Show the options of a command\n"
          "\n"
          "Options:\n"
          "  -h, --help     show this help\n"
          "      --version  show the version\n"
          "\n"
          "Examples:\n"
          "  hotloop run -- mpirun -np 4 ./solver\n"
          "  hotloop report solver.hotloop --table mpi\n"
          "  hotloop build -- make -j8\n",
          out);
}

/* Complains if there is none. */
static const Command *find_command(const char *name)
{
    const char *names[G_N_ELEMENTS(commands) + 2] = {[G_N_ELEMENTS(commands)] = "help"};
    g_autofree char *program = g_find_program_in_path(name);
    g_autoptr(GError) error = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(name, commands[i]->name))
            return commands[i];
        names[i] = commands[i]->name;
    }
    fail_unknown(&error, "command", name, names);
    if (program)
        console_complain("%s\nto profile that program: hotloop run -- %s", error->message, name);
    else
        console_complain("%s", error->message);
    return NULL;
}

static int help(const char *topic)
{
    if (!topic || g_str_equal(topic, "help")) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }

    const Command *command = find_command(topic);

    if (!command)
        return EXIT_USAGE;
    command_print_help(command);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    /* Whole lines, so that ours do not mingle with those of other processes in a job's log. */
    setvbuf(stderr, NULL, _IOLBF, 0);
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (g_strv_contains((const char *const[]){"help", "--help", "-h", NULL}, argv[1]))
        return help(argv[2]);
    if (g_str_equal(argv[1], "--version")) {
        puts("hotloop " HOTLOOP_VERSION);
        return EXIT_SUCCESS;
    }

    const Command *command = find_command(argv[1]);

    return command ? command_execute(command, argv + 1) : EXIT_USAGE;
}
