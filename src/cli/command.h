/* A command of the hotloop program, and the reading of its arguments. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include "cli/own_failure.h"

/* The words that an option takes, such as the names of tables. One list serves the option, its errors, the
 * help, the man page and the shells' completion. */

typedef struct {
    const char *name;
    const char *help; /* one line */
} Term;

/* A list of them. The name is NULL at the index after the last. */
typedef Term Terms(int index);

/* The index of NAME, in any letter case. -1 if it is none of them, or NULL. */
int terms_find(Terms *terms, const char *name);

/* The same, or an error that calls NAME an unknown KIND, and says what was probably meant. */
bool terms_choose(Terms *terms, const char *kind, const char *name, int *index, GError **error);

/* Their names. The caller frees it. */
char *terms_join(Terms *terms, const char *separator);

/* Defines the Terms FUNCTION of TABLES, a list in tables/catalog.h. */
#define DEFINE_TABLE_TERMS(function, tables)                                                          \
    Term function(int index)                                                                          \
    {                                                                                                 \
        return (tables)[index] ? (Term){(tables)[index]->name, (tables)[index]->help} : (Term){NULL}; \
    }

enum { EXIT_USAGE = 2 };

typedef enum {
    OPERANDS_NONE,
    OPERANDS_DIRECTORIES,
    OPERANDS_BINARY,
    OPERANDS_COMMAND, /* its first word ends the options, and hotloop ends as it does */
} Operands;

/* Words for an option, which may have several such lists. */
typedef struct {
    const char *option; /* its long name; NULL after the last */
    const char *title;
    Terms *terms;
} Vocabulary;

/* All that is said of a command is here. tools/ makes the man page, docs/commands.md and the shells'
 * completion of it, where an option's argument that is called DIR, FILE or PID completes as one. */
typedef struct {
    const char *name;
    const char *usage;   /* what follows the name */
    const char *summary; /* one line */
    const GOptionEntry *options;
    const Vocabulary *vocabularies; /* or NULL */
    Operands operands;
    const char *details;  /* a paragraph on each line */
    const char *statuses; /* follows "Exit status: " */
    const char *const *examples;

    /* Returns the exit status. The options are in their variables by then. */
    int (*main)(char **operands);
} Command;

extern const Command RUN_COMMAND, BUILD_COMMAND, LAUNCH_COMMAND, REPORT_COMMAND, COMPARE_COMMAND,
    EXPORT_COMMAND, LOOPS_COMMAND, DOCTOR_COMMAND;

/* ARGUMENTS start with the command's name. Returns the exit status. */
int command_execute(const Command *command, char **arguments);

/* The options that users are told of, with --help. The caller frees the array, which ends as GLib's do. */
GOptionEntry *command_options(const Command *command);

/* As in "-o, --output DIR". The caller frees it. */
char *command_option_form(const GOptionEntry *option);

extern const GOptionEntry HELP_OPTION;

/* Prints ERROR and where help is, and returns the command's status for wrong arguments. */
int command_misused(const Command *command, const GError *error);

#define PROGRAM_SUMMARY "a profiler for MPI + OpenMP programs and for large builds"
#define PROGRAM_DETAILS                                                                                  \
    "hotloop shows where a program's time goes, down to the loop, across its MPI ranks and OpenMP "      \
    "threads; and what each component of a build costs in time and memory. It needs no recompiling, no " \
    "root and no hardware counters."

/* `hotloop help`, which is no Command: its operand is one. */
#define HELP_SUMMARY "Show the options of a command"
#define VERSION_DESCRIPTION "show the version"

/* In the order of the help. NULL ends it. */
extern const Command *const COMMANDS[];

/* GLib's own help would do, but for the question marks that it prints outside a UTF-8 locale. */
void help_print_program(const Command *const *commands, FILE *out);
void help_print_command(const Command *command);

/* ---- How a command that runs another one ends ---- */

#define COMMAND_STATUSES                                                                                  \
    "the command's, or its signal; 125 for wrong arguments or hotloop's own failure; 126 if the command " \
    "cannot "                                                                                             \
    "be run; 127 if it is not found."

/* Dies of the signal NUMBER, or else returns the status to exit with. A shell's loop stops at Ctrl-C only if
 * its child dies of the signal, so a status of 128 + NUMBER alone would not do. */
int die_of(int number);
