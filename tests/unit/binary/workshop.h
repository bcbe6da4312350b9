/* A temporary directory in which tests compile files and question binutils about them. */
#pragma once

#include "binary/binary.h"

#define LIBRARIES "/usr/lib/x86_64-linux-gnu/"

/* A group's setup and teardown: the directory is the current one in between. */
int workshop_enter(void **state);
int workshop_leave(void **state);

void workshop_write(const char *path, const char *text);

/* Runs a shell command, which must succeed. */
void workshop_run(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same, and returns the lines that it printed, of which there must be some. The caller frees them. */
char **workshop_lines(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Where nm says that SYMBOL is. */
uint64_t workshop_address(const char *path, const char *symbol);

/* Opens a file, which must succeed, with DEBUG_DIRS, a list with colons, in place of /usr/lib/debug. */
Binary *workshop_open(const char *path, const char *debug_dirs);

/* The symbol of the function that must hold ADDRESS, or "(none)". */
const char *workshop_name_at(Binary *binary, uint64_t address);
