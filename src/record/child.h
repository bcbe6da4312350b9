/* Runs a command as a child that cannot tell hotloop from a shell: it has our descriptors, our process group,
 * and the signal dispositions and mask that we inherited. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A command that cannot start. The error's code is the status that a shell would exit with. */
#define CHILD_ERROR child_error_quark()
GQuark child_error_quark(void);
enum { CHILD_NOT_EXECUTABLE = 126, CHILD_NOT_FOUND = 127 };

typedef struct Child Child;

typedef struct {
    int64_t wall_ns;
    int64_t cpu_ns;          /* of the command and all that it waited for */
    int exit_status, signal; /* one of them is -1 */
} ChildEnd;

/* From here to child_free, the signals that ask a program to stop cannot end hotloop. Call it from the only
 * thread. */
Child *child_start(char *const *command, char *const *environment, GError **error);

/* Waits for the command to end, and passes on to it the signals that reached only hotloop. */
ChildEnd child_wait(Child *child);

void child_free(Child *child);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Child, child_free)
