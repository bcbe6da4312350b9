/* Has made-up secrets, each with ZZ in it, in its source, in its options and in the name of a region. */
#include <stdio.h>
#include <string.h>

#include "hotloop.h"

#ifndef API_KEY
#define API_KEY "none"
#endif

int main(int argc, char **argv)
{
    char password[] = "ZZsource"; /* for https://me:ZZcomment@example.org/ */
    char service[] = API_KEY;
    double sum = 1;
    long key = argc;

    hotloop_region_begin("fetch https://me:ZZregion@example.org/");
    for (long pass = 0; pass < 30000000; pass++) {
        key = key * 31 + pass;
        sum = sum * 0.999999 + 0.5;
    }
    hotloop_region_end();
    printf("%g %ld %d %d\n", sum, key, strcmp(password, argv[0]), strcmp(service, argv[0]));
    return 0;
}
