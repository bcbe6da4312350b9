/* The tables of the roofline, with the loops that have a speed, as far as a plot has room for them. */
#include "tables/page/run_parts.h"

enum { MOST_LOOPS = 200 };

void page_add_roofline(const RunPage *run)
{
    Table *loops = page_add_table(run->page, &ROOFLINE_TABLE, run->model);
    guint placed = 0;

    page_add_table(run->page, &CEILINGS_TABLE, run->model);
    while (placed < loops->rows->len && !table_row(loops, placed)->minor)
        placed++;
    table_cut(loops, MIN(placed, MOST_LOOPS));
    if (placed > MOST_LOOPS)
        loops->legend =
            table_keep(loops, "%s These are the %d hottest of %u loops.", loops->legend, MOST_LOOPS, placed);
}
