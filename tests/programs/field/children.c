/* Starts a child in each way that there is. Every process computes in a function of its own. */
#include "truth.h"

#include <spawn.h>
#include <sys/wait.h>

WORK(in_parent_before)
WORK(in_parent_after)
WORK(in_fork)
WORK(in_vfork)
WORK(in_posix_spawn)
WORK(in_system)

static int be_child(const char *how)
{
    tell("pid.in_%s=%d", how, getpid());
    if (strcmp(how, "fork") == 0)
        in_fork(0.15);
    else if (strcmp(how, "vfork") == 0)
        in_vfork(0.15);
    else if (strcmp(how, "posix_spawn") == 0)
        in_posix_spawn(0.15);
    else
        in_system(0.15);
    return 0;
}

static void wait_for(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
    pid_t child;

    if (argc == 2)
        return be_child(argv[1]);
    tell("pid.in_parent_before=%d\npid.in_parent_after=%d", getpid(), getpid());
    in_parent_before(0.15);

    if ((child = fork()) == 0)
        return be_child("fork");
    wait_for(child);

    if ((child = vfork()) == 0)
        _exit(execl(argv[0], argv[0], "vfork", NULL));
    wait_for(child);

    if ((child = vfork()) == 0)
        _exit(0); /* in its parent's memory, whose record must go on */
    wait_for(child);

    CHECK(posix_spawn(&child, argv[0], NULL, NULL, (char *[]){argv[0], "posix_spawn", NULL}, environ) == 0);
    wait_for(child);

    CHECK(setenv("SELF", argv[0], 1) == 0 && system("\"$SELF\" system") == 0);
    in_parent_after(0.15);
}
