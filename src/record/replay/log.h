/* Writes the file of format/replay_log.h, and turns its captures back into measurements. */
#pragma once

#include <glib.h>

#include "format/replay_log.h"
#include "replay/measurement.h"

typedef struct ReplayLog ReplayLog;

/* The file is made in RAW with the first record. */
ReplayLog *replay_log_new(const char *raw);
void replay_log_free(ReplayLog *log);

/* The record is in the file on return. After a write that fails, as on a full disk, none is. */
void replay_log_add(ReplayLog *log, const ReplayRecord *record);

/* Adds MODULE unless it is there, and returns its number. */
uint64_t replay_log_module(ReplayLog *log, const TraceModule *module);

void replay_log_add_capture(ReplayLog *log, ReplayCapture capture, const Measurement *measurement);

/* The fields at the end of a Measurement or a Stream that the writer lacked are 0. */
void replay_log_measurement(const ReplayCapture *capture, Measurement *measurement);
