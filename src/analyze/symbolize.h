/* Gives every location of a run its function, loop and site, from the binaries. */
#pragma once

#include "analyze/code_map.h"
#include "base/progress.h"

/* Opens only modules that have a location. One that is gone, or is not the file that ran, gives a warning and
 * one function for all its time: never another file's names. */
void symbolize(const CodeMap *code, Progress *progress);
