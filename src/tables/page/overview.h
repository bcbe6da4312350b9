/* What the summaries of all kinds of experiment share. web/overview.js draws it. */
#pragma once

#include "tables/page/page.h"
#include "tables/screen.h"

/* Adds the screen's findings, trust and notes as "chart-screen", and takes its tables away from it: they
 * become "chart-top-0", "chart-top-1" and so on. */
void page_add_screen(Page *page, Screen *screen);

/* Adds "chart-circumstances", which begins with the command and when it ran, and returns it for
 * page_add_fact. */
Table *page_add_facts(Page *page, const Facts *facts);

/* Adds nothing if TEXT is NULL. A LABEL may repeat. */
void page_add_fact(Table *facts, const char *label, const char *text);
