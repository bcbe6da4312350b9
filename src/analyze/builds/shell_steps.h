/* The simple commands in a line for the shell. Quotes, operators, redirections and `cd` are understood;
 * nothing is expanded. */
#pragma once

#include <glib.h>

/* WORDS has at least one word and ends with NULL. Both arguments last only for the call. */
typedef void ShellStepVisitor(const char *directory, char **words, void *context);

/* Visits each simple command of LINE, which starts in the absolute DIRECTORY, and looks inside `sh -c`. */
void shell_steps_visit(const char *line, const char *directory, ShellStepVisitor *visit, void *context);
