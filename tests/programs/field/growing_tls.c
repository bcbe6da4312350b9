/* growing_tls SECONDS PLUGIN...: threads allocate while libraries with thread-local storage are loaded.
 *
 * After each load, a thread's next __tls_get_addr may call malloc: a handler that used it would deadlock. */
#include "plugin.h"

#include <stdatomic.h>

static atomic_bool loading = 1;

static void *allocate(void *unused)
{
    while (loading) {
        void *volatile block = malloc(5000); /* too large for the cache that needs no lock */
        free(block);
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t first = start_thread(allocate, NULL), second = start_thread(allocate, NULL);

    for (int i = 2; i < argc; i++) {
        plugin_open(argv[i]).touch();
        burn(atof(argv[1]) / (argc - 2));
    }
    loading = 0;
    join_thread(first);
    join_thread(second);
    tell("cpu=%f", seconds_on(CLOCK_PROCESS_CPUTIME_ID));
}
