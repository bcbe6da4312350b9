/* The HTML report: one file that needs no network. */
#pragma once

#include <stdio.h>

#include "tables/page/page.h"

/* PAGES holds a Page for each experiment. */
void render_html(const GPtrArray *pages, FILE *out);
