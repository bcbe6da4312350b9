/* The archive's `hotloop`. It runs on any glibc, and becomes the real program, which lies beside it.
 *
 * That program and its libraries need glibc 2.NEEDED_MINOR. Where the machine's is older, the archive's own
 * loader runs it, on the archive's own glibc. No variable of the environment has a part in this, so the
 * profiled program inherits none of it. Elsewhere the machine's glibc is the better one: it suits whatever
 * the site preloads. */
#include <errno.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/own_failure.h"

#ifndef NEEDED_MINOR
#define NEEDED_MINOR __GLIBC_MINOR__
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier): the start files call the version of glibc 2.34, which differs
 * from the first only in that it runs the program's constructors. There are none here. archive.py links with
 * --wrap. */
typedef int Main(int, char **);
typedef void Hook(void);
int first_start_main(Main *, int, char **, Hook *, Hook *, Hook *, void *);
__typeof__(first_start_main) __wrap___libc_start_main;
__asm__(".symver first_start_main, __libc_start_main@GLIBC_2.2.5");

int __wrap___libc_start_main(Main *run, int argc, char **argv, Hook *init, Hook *fini, Hook *unload,
                             void *stack)
{
    return first_start_main(run, argc, argv, init, fini, unload, stack);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static _Noreturn void give_up(const char *action, const char *path)
{
    fprintf(stderr,
            "hotloop: cannot %s %s: %s\n         /proc must be mounted, and the archive unpacked whole\n",
            action, path, strerror(errno));
    exit(EXIT_OWN_FAILURE);
}

static char *beside_us(const char *name)
{
    char self[PATH_MAX] = "", *path = NULL;

    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        give_up("read", "/proc/self/exe");
    if (asprintf(&path, "%.*s/%s", (int)(strrchr(self, '/') - self), self, name) < 0)
        give_up("find", name);
    return path;
}

static _Noreturn void become(const char *program, char **arguments)
{
    execv(program, arguments);
    give_up("run", program);
}

int main(int argc, char **argv)
{
    if (strtol(gnu_get_libc_version() + strlen("2."), NULL, 10) >= NEEDED_MINOR)
        become(beside_us("hotloop-front"), argv);

    /* The loader expands $ORIGIN, so the folder's name may hold the colons at which it splits a list. */
    char *const loading[] = {beside_us("glibc/ld-linux-x86-64.so.2"), "--library-path", "$ORIGIN/glibc",
                             beside_us("hotloop-main")};
    const size_t count = sizeof loading / sizeof *loading;
    char **arguments = calloc(count + argc, sizeof *arguments);

    if (!arguments)
        give_up("run", loading[0]);
    memcpy(arguments, loading, sizeof loading);
    memcpy(arguments + count, argv + 1, argc * sizeof *argv);
    become(loading[0], arguments);
}
