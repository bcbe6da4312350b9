/* losing_access user|root|descriptors|descriptors-for-good [DIRECTORY]: computes where it cannot open its
 * trace.
 */
#include "truth.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

WORK(without_access)
WORK(in_new_thread)
WORK(afterwards)

static void *run_thread(void *unused)
{
    in_new_thread(0.1);
    return unused;
}

/* The only program that the new root holds is a copy of this one. */
static void start_child(void)
{
    int status = -1;

    if (fork() == 0)
        _exit(execl("/proc/self/exe", "child", NULL) && execl("/child", "child", NULL));
    CHECK(wait(&status) > 0 && status == 0);
}

int main(int count, char **arguments)
{
    if (count == 1)
        return 0;

    const char *how = arguments[1];

    if (strcmp(how, "user") == 0) {
        CHECK(setgid(65534) == 0 && setuid(65534) == 0);
    } else if (strcmp(how, "root") == 0) {
        CHECK(chroot(arguments[2]) == 0 && chdir("/") == 0);
    } else {
        CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}) == 0);
        while (open("/dev/null", O_RDONLY) >= 0)
            ;
    }
    without_access(0.4);
    join_thread(start_thread(run_thread, NULL));
    if (strcmp(how, "descriptors") == 0)
        close(31);
    else if (strcmp(how, "descriptors-for-good") != 0)
        start_child();
    afterwards(0.1);
}
