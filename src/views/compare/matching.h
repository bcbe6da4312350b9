/* Recognises the same loops in runs of different builds of a program. */
#pragma once

#include "views/compare/comparison.h"
#include "views/compare/identities.h"

/* Fills SUBJECT_LOOPS from the view of each member. */
void match_loops(Comparison *comparison, const RunView *const *views, const Identities *identities);
