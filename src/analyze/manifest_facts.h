/* What a manifest tells the profile of any kind of experiment. */
#pragma once

#include "profile/facts.h"
#include "record/manifest.h"

/* Copies the command, how it ended, and the recording's warnings and settings. */
void facts_copy_manifest(Facts *facts, const Manifest *manifest);
