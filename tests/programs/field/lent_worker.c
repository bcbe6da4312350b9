/* Two threads open a parallel region each, one after the other. libomp gives the second the first one's
 * worker. */
#include "truth.h"

#include <hotloop.h>

static void *open_team(void *name)
{
    hotloop_region_begin(name);
#pragma omp parallel num_threads(2)
    burn(0.15);
    hotloop_region_end();
    return NULL;
}

int main(void)
{
    join_thread(start_thread(open_team, "first"));
    open_team("second");
}
