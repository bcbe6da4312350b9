#include "base/settings.h"

#include <stdbool.h>

void settings_init(Settings *settings)
{
    *settings = (Settings){-1,
                           -1,
                           -1,
                           -1,
                           -1,
                           -1,
                           -1,
                           g_array_new(false, true, sizeof(TextSetting)),
                           g_array_new(false, true, sizeof(PlanDelay)),
                           g_array_new(false, true, sizeof(AllowedCpu))};
}

void settings_clear(Settings *settings)
{
    g_array_unref(settings->text_settings);
    g_array_unref(settings->plan_delays);
    g_array_unref(settings->allowed_cpus);
}

static const TextSetting *text_at(const Settings *settings, guint index)
{
    return &g_array_index(settings->text_settings, TextSetting, index);
}

/* Its index, or else one that is not below END. */
static guint find(const Settings *settings, TextSetting wanted, guint end)
{
    guint i = 0;

    while (i < end && !(g_str_equal(text_at(settings, i)->name, wanted.name) &&
                        g_str_equal(text_at(settings, i)->value, wanted.value)))
        i++;
    return i;
}

void settings_add(Settings *settings, const char *name, const char *value)
{
    g_array_append_vals(settings->text_settings,
                        &(TextSetting){g_intern_string(name), g_intern_string(value)}, 1);
}

void settings_add_all(Settings *settings, const char *name, char *const *values)
{
    for (; values && *values; values++)
        settings_add(settings, name, *values);
}

void settings_prefer(Settings *settings, const char *name, char *const *values)
{
    GArray *texts = settings->text_settings;

    for (guint i = values ? g_strv_length((char **)values) : 0; i-- > 0;) {
        const TextSetting setting = {g_intern_string(name), g_intern_string(values[i])};
        const guint earlier = find(settings, setting, texts->len);

        if (earlier < texts->len)
            g_array_remove_index(texts, earlier);
        g_array_prepend_val(texts, setting);
    }
}

const char **settings_values(const Settings *settings, const char *name)
{
    const char **values = g_new0(const char *, settings->text_settings->len + 1), **next = values;

    for (guint i = 0; i < settings->text_settings->len; i++)
        if (g_str_equal(text_at(settings, i)->name, name))
            *next++ = text_at(settings, i)->value;
    return values;
}

const char *settings_get(const Settings *settings, const char *name)
{
    g_autofree const char **values = settings_values(settings, name);

    return *values;
}

/* Ranks that are not bound have the same mask as their neighbours, and it is kept once. */
static void merge_masks(GArray *all, const GArray *more)
{
    const AllowedCpu *last = all->len ? &g_array_index(all, AllowedCpu, all->len - 1) : NULL;
    const int64_t first_mask = last ? last->mask + 1 : 0;
    bool is_repeat = last && all->len >= more->len;

    for (guint i = 0; is_repeat && i < more->len; i++) {
        const AllowedCpu *old = last + 1 - more->len + i, *new = &g_array_index(more, AllowedCpu, i);

        is_repeat = old->mask == last->mask && old->host == new->host && old->cpu == new->cpu;
    }
    for (guint i = 0; !is_repeat && i < more->len; i++) {
        AllowedCpu row = g_array_index(more, AllowedCpu, i);

        row.mask += first_mask;
        g_array_append_val(all, row);
    }
}

void settings_merge(Settings *settings, const Settings *other)
{
    const guint known = settings->text_settings->len;

    for (size_t at = 0; at < offsetof(Settings, text_settings); at += sizeof(int64_t))
        if (G_STRUCT_MEMBER(int64_t, settings, at) < 0)
            G_STRUCT_MEMBER(int64_t, settings, at) = G_STRUCT_MEMBER(int64_t, other, at);
    for (guint i = 0; i < other->text_settings->len; i++)
        if (find(settings, *text_at(other, i), known) == known)
            settings_add(settings, text_at(other, i)->name, text_at(other, i)->value);
    g_array_append_vals(settings->plan_delays, other->plan_delays->data, other->plan_delays->len);
    merge_masks(settings->allowed_cpus, other->allowed_cpus);
}

void warnings_retract(GArray *warnings, const char *code)
{
    for (guint i = warnings->len; i-- > 0;)
        if (g_str_equal(g_array_index(warnings, Warning, i).code, code))
            g_array_remove_index(warnings, i);
}
