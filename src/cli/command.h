/* A command of the hotloop program, and the reading of its arguments. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { EXIT_USAGE = 2 };

typedef struct {
    const char *name;
    const char *usage;   /* what follows the name */
    const char *summary; /* one line */
    const GOptionEntry *options;
    void (*print_details)(void); /* the end of its help */
    bool runs_command;           /* its first operand ends the options */
    int usage_status;            /* the exit status for wrong arguments */

    /* Returns the exit status. The options are in their variables by then. */
    int (*main)(char **operands);
} Command;

extern const Command RUN_COMMAND, BUILD_COMMAND, LAUNCH_COMMAND, REPORT_COMMAND, COMPARE_COMMAND,
    EXPORT_COMMAND, LOOPS_COMMAND, DOCTOR_COMMAND;

/* ARGUMENTS start with the command's name. Returns the exit status. */
int command_execute(const Command *command, char **arguments);

void command_print_help(const Command *command);

/* Prints ERROR and where help is, and returns the command's status for wrong arguments. */
int command_misused(const Command *command, const GError *error);
