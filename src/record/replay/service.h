/* Captures the hot loops of a command while it runs, has them replayed, and logs what was measured.
 *
 * The service is a thread, because Yama lets only an ancestor read a process. PR_SET_PTRACER is no way out: a
 * process names one tracer, and MPI libraries need that for their own transfers. */
#pragma once

#include "record/share.h"

typedef enum { REPLAY_AUTO, REPLAY_FULL, REPLAY_OFF } ReplayMode;

typedef struct ReplayService ReplayService;

/* It logs into RAW. Of the ranks that have a SHARE, which may be NULL, only a few on each kind of host
 * replay. MODE is not REPLAY_OFF. */
ReplayService *replay_service_new(ReplayMode mode, const char *raw, const RankShare *share, GError **error);

/* Appends to SETTINGS the words of TRACE_SETTINGS_VARIABLE by which agents find it. */
void replay_service_name(const ReplayService *service, GString *settings);

/* Call it as the command starts. */
bool replay_service_start(ReplayService *service, GError **error);

/* Lets the replay that is under way end, and finishes the log. */
void replay_service_free(ReplayService *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReplayService, replay_service_free)
