/* Which job had to wait for which. */
#pragma once

#include "profile/build.h"

/* Fills in the dependencies: from ninja's graph where there is one, else inferred, as the overview then says.
 */
void dependencies_find(Build *build);
