/* Where indirect jumps lead. Internal to this layer. */
#pragma once

#include "binary/flow/listing.h"

/* Gives each indirect jump of LISTING its edges, and its ending if they are sure to be all. */
void indirect_jumps_follow(Listing *listing);
