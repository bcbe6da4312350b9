/* The program that users call. `hotloop launch` runs once for each command of a build, and to load elfutils,
 * hwloc, SQLite and the decoder would take longer than all else that it does. So this program links none of
 * them: it launches by itself, and for anything else becomes hotloop-main. */
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/console.h"
#include "record/installation.h"

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    if (argc > 1 && g_str_equal(argv[1], LAUNCH_COMMAND.name)) {
        setvbuf(stderr, NULL, _IOLBF, 0);
        return command_execute(&LAUNCH_COMMAND, argv + 1);
    }

    g_autofree char *program = installation_find("hotloop-main", "the rest of hotloop", &error);

    if (program && execv(program, argv))
        fail_errno(&error, "cannot run %s", program);
    console_complain("%s", error->message);
    return EXIT_OWN_FAILURE;
}
