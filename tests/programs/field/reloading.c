/* reloading SECONDS PLUGIN PLUGIN: two threads open and close a library each, all the time. */
#include "plugin.h"

static double seconds;

static void *reload(void *path)
{
    while (thread_seconds() < seconds) {
        Plugin plugin = plugin_open(path);
        plugin.touch();
        CHECK(dlclose(plugin.handle) == 0);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 4);
    seconds = atof(argv[1]);
    pthread_t first = start_thread(reload, argv[2]), second = start_thread(reload, argv[3]);
    join_thread(first);
    join_thread(second);
    tell("cpu=%f", seconds_on(CLOCK_PROCESS_CPUTIME_ID));
}
