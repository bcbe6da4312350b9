/* Recognises the same loops in runs of different builds of a program. */
#pragma once

#include "model/compare/comparison.h"
#include "model/compare/identities.h"

/* Fills SUBJECT_LOOPS from the model of each member. */
void match_loops(Comparison *comparison, const RunModel *const *models, const Identities *identities);
