/* Findings as people read them. */
#pragma once

#include "model/findings/finding.h"
#include "tables/screen.h"

/* Adds the largest findings to SCREEN, the first of them in full. Returns how many. */
guint findings_tell(Screen *screen, const RunModel *model);
