/* The figures of functions and loops. An item may stand for several regions of one run, such as a loop's
 * vector body and remainder; they are added up in each thread before any maximum or deviation is taken. */
#pragma once

#include "model/compare/comparison.h"

/* ITEMS has the item of each region of the view's coverage, or NULL. Fills their readings of MEMBER. */
void measure_code(const RunModel *model, Item *const *items, int member);
