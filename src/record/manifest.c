/* manifest.json, to and from a Manifest. */
#include "record/manifest.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "format/secrets.h"
#include "migrate/migrate.h"

/* Other programs write a manifest.json too. This value of "format" tells ours from theirs. */
#define FORMAT_NAME "hotloop"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* The members that are one key each. A number is null where it is -1. */
typedef struct {
    const char *key;
    size_t offset;
} Member;

/* clang-format off */
#define MEMBER(name) {#name, offsetof(Manifest, name)}
#define SETTING(name) {#name, offsetof(Manifest, settings.name)}
/* clang-format on */

static const Member TEXTS[] = {MEMBER(kind), MEMBER(name),    MEMBER(directory),
                               MEMBER(host), MEMBER(started), {NULL}};
static const Member NUMBERS[] = {MEMBER(wall_ns),
                                 MEMBER(cpu_ns),
                                 MEMBER(exit_status),
                                 MEMBER(signal),
                                 MEMBER(secrets_revision),
                                 SETTING(rate_hz),
                                 SETTING(max_size),
                                 SETTING(start_after_ns),
                                 SETTING(duration_ns),
                                 SETTING(memory_kb),
                                 SETTING(peak_kflops),
                                 SETTING(job_size),
                                 {NULL}};

Manifest *manifest_new(const char *kind)
{
    Manifest *manifest = g_new0(Manifest, 1);

    manifest->kind = g_strdup(kind);
    manifest->secrets_revision = SECRETS_REVISION;
    manifest->wall_ns = manifest->cpu_ns = manifest->exit_status = manifest->signal = -1;
    manifest->warnings = g_array_new(false, false, sizeof(Warning));
    manifest->version = MANIFEST_VERSION;
    settings_init(&manifest->settings);
    return manifest;
}

void manifest_free(Manifest *manifest)
{
    for (const Member *text = TEXTS; text->key; text++)
        g_free(G_STRUCT_MEMBER(char *, manifest, text->offset));
    g_strfreev(manifest->command);
    g_array_unref(manifest->warnings);
    settings_clear(&manifest->settings);
    g_free(manifest);
}

void manifest_describe_start(Manifest *manifest)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();

    manifest->directory = g_get_current_dir();
    manifest->host = g_strdup(g_get_host_name());
    manifest->started = g_date_time_format(now, MANIFEST_TIME_FORMAT);
}

void manifest_warn(Manifest *manifest, const char *code, const char *remedy, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    secrets_mask_text(message, SECRETS_IN_PROSE);
    g_array_append_vals(manifest->warnings,
                        &(Warning){g_intern_string(code), g_intern_string(message), g_intern_string(remedy)},
                        1);
}

/* Reading */

static const char *get_text(const json_t *object, const char *key, const char *fallback)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : fallback;
}

static int64_t get_count(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return json_is_integer(value) ? MAX(json_integer_value(value), -1) : -1;
}

static char **get_texts(const json_t *object, const char *key)
{
    const json_t *array = json_object_get(object, key);
    char **texts = g_new0(char *, json_array_size(array) + 1);

    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));

        texts[i] = g_strdup(text ? text : "");
    }
    return texts;
}

static void read_settings(const json_t *root, Settings *settings)
{
    json_t *row, *cpu;
    size_t i, j;

    json_array_foreach(json_object_get(root, "settings"), i, row)
        settings_add(settings, get_text(row, "name", ""), get_text(row, "value", ""));
    json_array_foreach(json_object_get(root, "plan_delays"), i, row) {
        const PlanDelay delay = {g_intern_string(get_text(row, "host", "")), MAX(get_count(row, "pid"), 0),
                                 MAX(get_count(row, "ns"), 0)};

        g_array_append_val(settings->plan_delays, delay);
    }
    json_array_foreach(json_object_get(root, "allowed_cpus"), i, row) {
        const char *host = g_intern_string(get_text(row, "host", ""));

        json_array_foreach(json_object_get(row, "cpus"), j, cpu)
            g_array_append_vals(settings->allowed_cpus,
                                &(AllowedCpu){(int64_t)i, host, MAX(json_integer_value(cpu), 0)}, 1);
    }
}

static Manifest *from_json(const json_t *root)
{
    Manifest *manifest = manifest_new(NULL);
    json_t *warning;
    size_t i;

    for (const Member *text = TEXTS; text->key; text++)
        G_STRUCT_MEMBER(char *, manifest, text->offset) = g_strdup(get_text(root, text->key, ""));
    for (const Member *number = NUMBERS; number->key; number++)
        G_STRUCT_MEMBER(int64_t, manifest, number->offset) = get_count(root, number->key);
    manifest->version = get_count(root, "format_version");
    manifest->command = get_texts(root, "command");
    json_array_foreach(json_object_get(root, "warnings"), i, warning)
        manifest_warn(manifest, get_text(warning, "code", ""), get_text(warning, "remedy", NULL), "%s",
                      get_text(warning, "message", ""));
    read_settings(root, &manifest->settings);
    return manifest;
}

static bool fail_no_experiment(GError **error, const char *directory, const char *reason)
{
    return fail(
        error,
        "%s is not a hotloop experiment: %s\nname a directory that `hotloop run` or `hotloop build` made",
        directory, reason);
}

static bool read_text(const char *directory, const char *path, char **text, gsize *size, GError **error)
{
    struct stat status;

    if (stat(directory, &status))
        return fail_errno(error, "cannot open the experiment %s", directory);
    if (!S_ISDIR(status.st_mode))
        return fail_no_experiment(error, directory, "it is not a directory");
    if (access(path, R_OK) && errno != ENOENT)
        return fail_errno(error, "cannot read %s", path);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return fail_no_experiment(error, directory, "it has no " EXPERIMENT_MANIFEST);
    return g_file_get_contents(path, text, size, error);
}

/* The JSON of a manifest of ours, whatever its version. */
static json_t *load(const char *directory, GError **error)
{
    g_autofree char *path = own_file_path(directory, EXPERIMENT_MANIFEST);
    g_autofree char *text = NULL;
    gsize size = 0;
    json_error_t problem;

    if (!read_text(directory, path, &text, &size, error))
        return NULL;

    size_t start = text_bom_length(text);
    g_autoptr(json_t) root = json_loadb(text + start, size - start, 0, &problem);

    if (!root)
        fail(error, "cannot read %s: line %d: %s", path, problem.line, problem.text);
    else if (strcmp(get_text(root, "format", ""), FORMAT_NAME) || get_count(root, "format_version") < 1)
        fail_no_experiment(error, directory, "its " EXPERIMENT_MANIFEST " is another program's");
    else
        return g_steal_pointer(&root);
    return NULL;
}

int64_t manifest_version(const char *directory)
{
    g_autoptr(json_t) root = load(directory, NULL);

    return root ? get_count(root, "format_version") : 0;
}

Manifest *manifest_read(const char *directory, GError **error)
{
    g_autoptr(json_t) root = load(directory, error);

    if (!root)
        return NULL;
    if (get_count(root, "format_version") > MANIFEST_VERSION) {
        fail(error,
             "cannot read the manifest of %s: its format, version %" G_GINT64_FORMAT
             ", is newer than this hotloop's, "
             "version %d\nread it with the hotloop that recorded it, or a later one",
             directory, get_count(root, "format_version"), MANIFEST_VERSION);
        return NULL;
    }
    migrate_manifest(root);
    return from_json(root);
}

/* Writing */

static json_t *text_value(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

    return valid ? json_string(valid) : json_null();
}

char **manifest_masked_command(const Manifest *manifest)
{
    g_autoptr(GString) words = text_pack_words(manifest->command);

    return text_unpack_words(g_string_truncate(words, secrets_mask_arguments(words->str, words->len)));
}

static json_t *command_value(const Manifest *manifest)
{
    g_auto(GStrv) command = manifest_masked_command(manifest);
    json_t *array = json_array();

    for (char **word = command; *word; word++)
        json_array_append_new(array, text_value(*word));
    return array;
}

static json_t *warnings_value(const GArray *warnings)
{
    json_t *array = json_array();

    for (guint i = 0; i < warnings->len; i++) {
        const Warning *warning = &g_array_index(warnings, Warning, i);

        json_array_append_new(array,
                              json_pack("{so so so}", "code", text_value(warning->code), "message",
                                        text_value(warning->message), "remedy", text_value(warning->remedy)));
    }
    return array;
}

static void write_settings(json_t *root, const Settings *settings)
{
    json_t *texts = json_array(), *delays = json_array(), *masks = json_array(), *cpus = NULL;

    for (guint i = 0; i < settings->text_settings->len; i++) {
        const TextSetting *row = &g_array_index(settings->text_settings, TextSetting, i);

        json_array_append_new(
            texts, json_pack("{so so}", "name", text_value(row->name), "value", text_value(row->value)));
    }
    for (guint i = 0; i < settings->plan_delays->len; i++) {
        const PlanDelay *row = &g_array_index(settings->plan_delays, PlanDelay, i);

        json_array_append_new(delays, json_pack("{so sI sI}", "host", text_value(row->host), "pid",
                                                (json_int_t)row->pid, "ns", (json_int_t)row->ns));
    }
    for (guint i = 0; i < settings->allowed_cpus->len; i++) {
        const AllowedCpu *row = &g_array_index(settings->allowed_cpus, AllowedCpu, i);

        if (i == 0 || row->mask != row[-1].mask) {
            cpus = json_array();
            json_array_append_new(masks, json_pack("{so so}", "host", text_value(row->host), "cpus", cpus));
        }
        json_array_append_new(cpus, json_integer(row->cpu));
    }
    json_object_set_new(root, "settings", texts);
    json_object_set_new(root, "plan_delays", delays);
    json_object_set_new(root, "allowed_cpus", masks);
}

static json_t *to_json(const Manifest *manifest)
{
    json_t *root = json_pack("{ss si}", "format", FORMAT_NAME, "format_version", MANIFEST_VERSION);
    g_autofree char *name = g_strdup(manifest->name);

    if (name)
        secrets_mask_text(name, SECRETS_IN_PROSE);
    for (const Member *text = TEXTS; text->key; text++)
        json_object_set_new(root, text->key, text_value(G_STRUCT_MEMBER(char *, manifest, text->offset)));
    json_object_set_new(root, "name", text_value(name));
    json_object_set_new(root, "command", command_value(manifest));
    for (const Member *number = NUMBERS; number->key; number++) {
        const int64_t value = G_STRUCT_MEMBER(int64_t, manifest, number->offset);

        json_object_set_new(root, number->key, value < 0 ? json_null() : json_integer(value));
    }
    json_object_set_new(root, "warnings", warnings_value(manifest->warnings));
    write_settings(root, &manifest->settings);
    return root;
}

bool manifest_write(const Manifest *manifest, const char *directory, GError **error)
{
    g_autoptr(json_t) root = to_json(manifest);
    g_autofree char *path = own_file_path_to_write(directory, EXPERIMENT_MANIFEST);
    g_autofree char *temporary = g_strconcat(path, ".new", NULL);

    /* Not g_file_set_contents: its fsync would hold up the command for as long as the disk is busy. */
    if (json_dump_file(root, temporary, JSON_INDENT(2)) == 0 && rename(temporary, path) == 0)
        return true;
    fail_errno(error, "cannot write %s", path);
    unlink(temporary);
    return false;
}
