/* Masks the secrets in a profile's texts, before it is shown or stored.
 *
 * A recording masks commands itself, but may be of an earlier release; compile options and source lines first
 * appear in the analysis. Paths, symbols and settings stay as they are, since files are found by them. */
#pragma once

#include "profile/facts.h"

/* Of the name, the command and the warnings alone. */
void facts_mask_secrets(Facts *facts);

/* Of all. FACTS are those that a Run, or a Build, begins with. To mask twice does no harm. */
void run_mask_secrets(Facts *facts);
void build_mask_secrets(Facts *facts);
