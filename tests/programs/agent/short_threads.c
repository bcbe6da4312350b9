/* short_threads COUNT: runs that many threads, four at a time, and says what the process holds afterwards. */
#include "truth.h"

static void *brief(void *unused)
{
    spin(20000);
    return unused;
}

static int count_lines(const char *path)
{
    FILE *file = fopen(path, "r");
    int lines = 0;

    CHECK(file);
    for (int character; (character = getc(file)) != EOF;)
        lines += character == '\n';
    fclose(file);
    return lines;
}

int main(int argc, char **argv)
{
    pthread_t threads[4];

    CHECK(argc == 2);
    for (int left = atoi(argv[1]); left > 0; left -= 4) {
        for (int i = 0; i < 4; i++)
            threads[i] = start_thread(brief, NULL);
        for (int i = 0; i < 4; i++)
            join_thread(threads[i]);
    }
    tell("mappings=%d", count_lines("/proc/self/maps"));
    tell("first_free_descriptor=%d", dup(0));
}
