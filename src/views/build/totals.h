/* Adds up a build's jobs, for the whole and for each component. */
#pragma once

#include "views/build/build_view.h"

/* Fills the totals and the component_totals of a VIEW whose jobs have their components. */
void totals_add_up(BuildView *view);
