/* Finds the .eh_frame of a module that has just been mapped. */
#pragma once

#include "agent/modules.h"

/* Sets MODULE's unwind data from its Loaded and, if the linker left no .eh_frame_hdr, from its file. */
void unwind_data_find(Module *module);
