/* Counts the entries into a function that was refused, so that a run can prove that none of its arithmetic
 * is missing. Internal to this layer. */
#pragma once

#include "count/route.h"

/* Whether anything suggests that the refused function can run: false for a table that lies among the code. */
bool watch_is_code(Binary *binary, const Entrances *entrances, const FlowGraph *graph);

/* Gives PATCHING, which has a refusal, a patch soon after each way in from outside. Each leads to a piece
 * that counts in counter 0, and goes back to the original. NULL, and no patch, if one of them has no safe
 * place. */
Route *watch_new(Binary *binary, const Entrances *entrances, const FlowGraph *graph, Patching *patching);
