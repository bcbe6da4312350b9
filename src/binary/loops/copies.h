/* Which binary loops are copies of one source loop, and what each is for. Internal to this layer. */
#pragma once

#include "binary/loops/extent.h"

/* Fills in the `source_loop` and the `role` of each loop, whose `work` is set. */
void copies_find(Anatomy *anatomy, const Clues *clues, const LoopHead *heads);
