/* The page of a comparison. web/views/compare/ draws it. */
#pragma once

#include "model/compare/comparison.h"
#include "tables/page/page.h"

/* FACTS and RUNS have an entry for each member; RUNS is NULL for builds. The caller frees the page. */
Page *page_of_comparison(const Comparison *comparison, const Facts *const *facts,
                         const RunModel *const *runs);

/* Adds the verdict of the gate. */
void page_add_gate(Page *page, const Comparison *comparison, double limit_pct);
