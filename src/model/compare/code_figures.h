/* The figures of functions and loops. An item may stand for several hotspots of one run, such as a loop's
 * vector body and remainder; they are added up in each thread before any maximum or deviation is taken. */
#pragma once

#include "model/compare/comparison.h"

/* ITEMS has the item of each hotspot of the flat profile, or NULL. Fills their measurements of MEMBER. */
void measure_code(const RunModel *model, Item *const *items, int member);
