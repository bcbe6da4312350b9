/* Adds up a build's jobs, for the whole and for each component. */
#pragma once

#include "model/builds/build_model.h"

/* Fills the totals and the component_totals of a MODEL whose jobs have their components. */
void totals_add_up(BuildModel *model);
