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
#include "record/own_files.h"

/* Other programs write a manifest.json too. This value of "format" tells ours from theirs. */
#define FORMAT_NAME "hotloop"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

static void warning_free(void *pointer)
{
    ManifestWarning *warning = pointer;

    g_free(warning->code);
    g_free(warning->message);
    g_free(warning->remedy);
    g_free(warning);
}

static void setting_free(void *pointer)
{
    ManifestSetting *setting = pointer;

    g_free(setting->name);
    g_free(setting->value);
    g_free(setting);
}

Manifest *manifest_new(const char *kind)
{
    Manifest *manifest = g_new0(Manifest, 1);

    manifest->kind = g_strdup(kind);
    manifest->secrets_revision = SECRETS_REVISION;
    manifest->wall_ns = manifest->cpu_ns = manifest->exit_status = manifest->signal = -1;
    manifest->warnings = g_ptr_array_new_with_free_func(warning_free);
    manifest->settings = g_ptr_array_new_with_free_func(setting_free);
    return manifest;
}

void manifest_free(Manifest *manifest)
{
    if (!manifest)
        return;
    g_free(manifest->kind);
    g_free(manifest->name);
    g_strfreev(manifest->command);
    g_free(manifest->directory);
    g_free(manifest->host);
    g_free(manifest->started);
    g_ptr_array_unref(manifest->warnings);
    g_ptr_array_unref(manifest->settings);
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
    ManifestWarning *warning = g_new(ManifestWarning, 1);
    va_list arguments;

    va_start(arguments, format);
    *warning = (ManifestWarning){g_strdup(code), g_strdup_vprintf(format, arguments), g_strdup(remedy)};
    va_end(arguments);
    secrets_mask_text(warning->message, SECRETS_IN_PROSE);
    g_ptr_array_add(manifest->warnings, warning);
}

void manifest_set(Manifest *manifest, const char *name, const char *value)
{
    ManifestSetting *setting = g_new(ManifestSetting, 1);

    *setting = (ManifestSetting){g_strdup(name), g_strdup(value)};
    g_ptr_array_add(manifest->settings, setting);
}

const char *manifest_get(const Manifest *manifest, const char *name)
{
    for (guint i = 0; i < manifest->settings->len; i++) {
        const ManifestSetting *setting = manifest->settings->pdata[i];

        if (g_str_equal(setting->name, name))
            return setting->value;
    }
    return NULL;
}

void manifest_retract(Manifest *manifest, const char *code)
{
    for (guint i = manifest->warnings->len; i-- > 0;)
        if (g_str_equal(((ManifestWarning *)manifest->warnings->pdata[i])->code, code))
            g_ptr_array_remove_index(manifest->warnings, i);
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

static Manifest *from_json(const json_t *root)
{
    Manifest *manifest = manifest_new(get_text(root, "kind", ""));
    const json_t *warnings = json_object_get(root, "warnings");
    const json_t *settings = json_object_get(root, "settings");

    manifest->name = g_strdup(get_text(root, "name", ""));
    manifest->command = get_texts(root, "command");
    manifest->directory = g_strdup(get_text(root, "directory", ""));
    manifest->host = g_strdup(get_text(root, "host", ""));
    manifest->started = g_strdup(get_text(root, "started", ""));
    manifest->wall_ns = get_count(root, "wall_ns");
    manifest->cpu_ns = get_count(root, "cpu_ns");
    manifest->exit_status = get_count(root, "exit_status");
    manifest->signal = get_count(root, "signal");
    manifest->secrets_revision = get_count(root, "secrets_revision");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const json_t *warning = json_array_get(warnings, i);

        manifest_warn(manifest, get_text(warning, "code", ""), get_text(warning, "remedy", NULL), "%s",
                      get_text(warning, "message", ""));
    }
    for (size_t i = 0; i < json_array_size(settings); i++) {
        const json_t *setting = json_array_get(settings, i);

        manifest_set(manifest, get_text(setting, "name", ""), get_text(setting, "value", ""));
    }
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
    return from_json(root);
}

/* Writing */

static json_t *text_value(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

    return valid ? json_string(valid) : json_null();
}

static json_t *count_value(int64_t count)
{
    return count < 0 ? json_null() : json_integer(count);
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

static json_t *warnings_value(const GPtrArray *warnings)
{
    json_t *array = json_array();

    for (guint i = 0; i < warnings->len; i++) {
        const ManifestWarning *warning = warnings->pdata[i];

        json_array_append_new(array,
                              json_pack("{so so so}", "code", text_value(warning->code), "message",
                                        text_value(warning->message), "remedy", text_value(warning->remedy)));
    }
    return array;
}

static json_t *settings_value(const GPtrArray *settings)
{
    json_t *array = json_array();

    for (guint i = 0; i < settings->len; i++) {
        const ManifestSetting *setting = settings->pdata[i];

        json_array_append_new(array, json_pack("{so so}", "name", text_value(setting->name), "value",
                                               text_value(setting->value)));
    }
    return array;
}

static json_t *to_json(const Manifest *manifest)
{
    json_t *root = json_object();
    g_autofree char *name = g_strdup(manifest->name);

    if (name)
        secrets_mask_text(name, SECRETS_IN_PROSE);
    json_object_set_new(root, "format", json_string(FORMAT_NAME));
    json_object_set_new(root, "format_version", json_integer(MANIFEST_VERSION));
    json_object_set_new(root, "kind", text_value(manifest->kind));
    json_object_set_new(root, "name", text_value(name));
    json_object_set_new(root, "command", command_value(manifest));
    json_object_set_new(root, "directory", text_value(manifest->directory));
    json_object_set_new(root, "host", text_value(manifest->host));
    json_object_set_new(root, "started", text_value(manifest->started));
    json_object_set_new(root, "wall_ns", count_value(manifest->wall_ns));
    json_object_set_new(root, "cpu_ns", count_value(manifest->cpu_ns));
    json_object_set_new(root, "exit_status", count_value(manifest->exit_status));
    json_object_set_new(root, "signal", count_value(manifest->signal));
    json_object_set_new(root, "secrets_revision", count_value(manifest->secrets_revision));
    json_object_set_new(root, "warnings", warnings_value(manifest->warnings));
    json_object_set_new(root, "settings", settings_value(manifest->settings));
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
