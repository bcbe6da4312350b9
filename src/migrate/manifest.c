/* Version 1 of a manifest kept numbers and lists as text, among its settings. */
#include <jansson.h>

#include "migrate/migrate.h"

static const struct {
    const char *name, *key;
    double factor;
} NUMBERS_1[] = {
    {"rate", "rate_hz", 1},           {"max-size", "max_size", 1},   {"start-after", "start_after_ns", 1e9},
    {"duration", "duration_ns", 1e9}, {"memory-kb", "memory_kb", 1}, {"peak-gflops", "peak_kflops", 1e6},
    {"job-size", "job_size", 1}};

static json_int_t whole(const char *text, double factor)
{
    const double number = g_ascii_strtod(text, NULL) * factor;

    return number >= 0 && number < 0x1p62 ? (json_int_t)(number + 0.5) : 0;
}

/* False for a setting that stays text. */
static bool move_setting(json_t *root, const char *name, const char *value)
{
    g_auto(GStrv) words = g_strsplit(value, " ", -1);

    if (g_str_equal(name, "plan-wait") && g_strv_length(words) == 3) {
        json_array_append_new(
            json_object_get(root, "plan_delays"),
            json_pack("{ss sI sI}", "host", words[2], "pid", whole(words[0], 1), "ns", whole(words[1], 1)));
        return true;
    }
    if (g_str_equal(name, "allowed-cpus") && words[0]) {
        json_t *cpus = json_array();

        for (char **word = words + 1; *word; word++)
            json_array_append_new(cpus, json_integer(whole(*word, 1)));
        json_array_append_new(json_object_get(root, "allowed_cpus"),
                              json_pack("{ss so}", "host", words[0], "cpus", cpus));
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(NUMBERS_1); i++)
        if (g_str_equal(name, NUMBERS_1[i].name))
            return json_object_set_new(root, NUMBERS_1[i].key,
                                       json_integer(whole(value, NUMBERS_1[i].factor))) == 0;
    return false;
}

void migrate_manifest(json_t *root)
{
    json_t *settings = json_object_get(root, "settings");
    const char *name, *value;

    if (json_integer_value(json_object_get(root, "format_version")) != 1)
        return;
    json_object_set_new(root, "plan_delays", json_array());
    json_object_set_new(root, "allowed_cpus", json_array());
    for (size_t i = 0; i < json_array_size(settings);) {
        if (json_unpack(json_array_get(settings, i), "{ss ss}", "name", &name, "value", &value) == 0 &&
            move_setting(root, name, value))
            json_array_remove(settings, i);
        else
            i++;
    }
}
