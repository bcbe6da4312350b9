/* Where the unwinder enters a function when an exception passes through it. Internal to this layer and
 * count/. */
#pragma once

#include "binary/elf/image.h"

/* Appends to PADS, of uint64_t, those in the exception table of the unwind entry that covers ADDRESS; a cold
 * part has its own. One may be there twice. CALLS, unless NULL, gets for each an address in a call that
 * throws to it. Returns false if the table is damaged, but not if there is none.
 */
bool landing_pads_read(const Image *image, uint64_t address, GArray *pads, GArray *calls);
