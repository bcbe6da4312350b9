/* How each instruction of the loop walks through memory. */
#pragma once

#include "replay/dependences.h"

/* Fills in the streams and the lines of MEASUREMENT, all but the outer strides. */
void streams_find(const Trace *trace, Window window, const Dependences *dependences,
                  Measurement *measurement);

/* Adds the outer strides that TRACE shows. It has the operations of the first, but may have other steps. */
void streams_find_outer(const Trace *trace, Measurement *measurement);
