/* A user's OMPT tool, which says that it was started. */
#include "truth.h"

static int initialize(void)
{
    tell("tool=started");
    return 1;
}

static void finalize(void)
{
}

void *ompt_start_tool(void)
{
    static void *tool[3] = {(void *)initialize, (void *)finalize};

    return tool;
}
