/* The options of a recording that shape its reports, and what hotloop noted as it ran. A manifest holds them,
 * and then the profile. Strings are interned, so none is freed. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The names of the settings whose values are text. */
#define SETTING_LIBRARY "library"       /* GLOB */
#define SETTING_CATEGORY "category"     /* NAME=GLOB */
#define SETTING_SOURCE_DIR "source-dir" /* this and the next are absolute */
#define SETTING_DEBUG_DIR "debug-dir"
#define SETTING_BY "by"
#define SETTING_COMPONENTS "components" /* the text of the rules */
#define SETTING_RANKS "ranks"           /* as ranks_include takes them */
#define SETTING_JOB_ID "job-id"

typedef struct {
    const char *name, *value;
} TextSetting;

/* Something that went wrong in recording or analysis. */
typedef struct {
    const char *code; /* a stable word for scripts, such as "damaged-trace" */
    const char *message;
    const char *remedy;
} Warning;

/* Removes from WARNINGS those with that CODE. */
void warnings_retract(GArray *warnings, const char *code);

/* How long a process waited for new plans. */
typedef struct {
    const char *host;
    int64_t pid, ns;
} PlanDelay;

/* One CPU in the affinity mask of a rank. The rows of a mask follow each other. */
typedef struct {
    int64_t mask; /* counts from 0 */
    const char *host;
    int64_t cpu;
} AllowedCpu;

typedef struct {
    /* Each is -1 unless it was given. */
    int64_t rate_hz, max_size, start_after_ns, duration_ns, memory_kb;
    int64_t peak_kflops; /* of all the cores in use, in double precision, in place of the measured one */
    int64_t job_size;    /* of ranks that share the experiment; 0 if they do not know it */

    GArray *text_settings; /* a name may repeat */
    GArray *plan_delays, *allowed_cpus;
} Settings;

void settings_init(Settings *settings);
void settings_clear(Settings *settings);

void settings_add(Settings *settings, const char *name, const char *value);

/* Adds each of VALUES, which may be NULL. */
void settings_add_all(Settings *settings, const char *name, char *const *values);

/* The same, but before all other values, and once only. */
void settings_prefer(Settings *settings, const char *name, char *const *values);

/* The first value of NAME, or NULL. */
const char *settings_get(const Settings *settings, const char *name);

/* All of them, ending with NULL. The caller frees the list, and not its strings. */
const char **settings_values(const Settings *settings, const char *name);

/* Adds to SETTINGS what OTHER has besides. */
void settings_merge(Settings *settings, const Settings *other);
