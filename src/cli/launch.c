/* hotloop launch: stands in for a compiler, and records what it cost. Whatever goes wrong, it still compiles.
 */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/console.h"
#include "record/builds/launch.h"
#include "record/child.h"

/* One line, since every command of the build will repeat it. */
static void warn(const GError *problem)
{
    if (problem)
        console_complain("%.*s; check " LAUNCH_OUTPUT_VARIABLE, (int)strcspn(problem->message, "\n"),
                         problem->message);
}

static int execute(char **command)
{
    execvp(command[0], command);

    const int cause = errno;

    console_complain("cannot run %s: %s", command[0], g_strerror(cause));
    return cause == ENOENT ? CHILD_NOT_FOUND : CHILD_NOT_EXECUTABLE;
}

static int launch_main(char **command)
{
    const char *directory = g_getenv(LAUNCH_OUTPUT_VARIABLE);
    g_autoptr(GError) problem = NULL;

    if (!command[0]) {
        fail(&problem, "no command to launch");
        return command_misused(&LAUNCH_COMMAND, problem);
    }
    if (!directory || !*directory || g_getenv(LAUNCH_OBSERVED_VARIABLE))
        return execute(command);

    const sighandler_t inherited = signal(SIGXFSZ, SIG_IGN);
    g_autoptr(Launch) launch = launch_new(directory, command, &problem);

    warn(problem);
    signal(SIGXFSZ, inherited);
    if (!launch || !launch_fork(launch))
        return execute(command);

    const int status = launch_wait(launch, &problem);

    warn(problem);
    return WIFEXITED(status) ? WEXITSTATUS(status) : die_of(WTERMSIG(status));
}

static const char *const examples[] = {
    "cmake -B build -DCMAKE_CXX_{COMPILER,LINKER}_LAUNCHER='hotloop;launch'",
    "HOTLOOP_OUTPUT=$PWD/build.hotloop cmake --build build",
    "hotloop report build.hotloop",
    NULL,
};

const Command LAUNCH_COMMAND = {
    .name = "launch",
    .usage = "[--] COMMAND [ARGUMENT]...",
    .summary = "Record one command of a build, as CMake's compiler launcher",
    .options = (const GOptionEntry[]){{NULL}},
    .operands = OPERANDS_COMMAND,
    .details = "It is for builds that cannot run under `hotloop build`. It records into the directory "
               "`$" LAUNCH_OUTPUT_VARIABLE
               "`, an absolute path, and creates that on first use. Without that variable, under `hotloop "
               "build`, or if it cannot record, it only runs the command.",
    .statuses = COMMAND_STATUSES,
    .examples = examples,
    .main = launch_main,
};
