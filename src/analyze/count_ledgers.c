#include "analyze/count_ledgers.h"

#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "count/cache.h"
#include "migrate/plan.h"

typedef struct {
    char *path;
    uint64_t file_key, plan_checksum;
    bool is_plan, is_read;
    Ledger *ledger; /* NULL if it is damaged */
    uint64_t *used; /* not zero for each counter that ran; NULL if none did */
} LedgerFile;

struct RunLedgers {
    GArray *files; /* of LedgerFile: those of raw/ first */
    guint in_raw;
    bool has_listed_cache;
};

static void file_clear(void *data)
{
    LedgerFile *file = data;

    g_free(file->path);
    ledger_free(file->ledger);
    g_free(file->used);
}

static bool is_ledger(const char *name)
{
    return g_str_has_suffix(name, LEDGER_SUFFIX);
}

RunLedgers *run_ledgers_new(const char *raw)
{
    RunLedgers *ledgers = g_new0(RunLedgers, 1);
    g_autoptr(GPtrArray) names = raw ? files_list(raw, is_ledger) : NULL;

    ledgers->files = g_array_new(false, false, sizeof(LedgerFile));
    g_array_set_clear_func(ledgers->files, file_clear);
    for (guint i = 0; names && i < names->len; i++) {
        char *dash;
        LedgerFile file = {g_build_filename(raw, names->pdata[i], NULL),
                           g_ascii_strtoull(names->pdata[i], &dash, 16)};

        file.plan_checksum = g_ascii_strtoull(dash + 1, NULL, 16);
        g_array_append_val(ledgers->files, file);
    }
    ledgers->in_raw = ledgers->files->len;
    return ledgers;
}

void run_ledgers_free(RunLedgers *ledgers)
{
    g_array_unref(ledgers->files);
    g_free(ledgers);
}

static void list_cache(RunLedgers *ledgers)
{
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "hotloop", PLAN_CACHE_FOLDER, NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    PlanHeader plan;

    ledgers->has_listed_cache = true;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);

        /* A newer run has every plan that it got in raw/, or names it by its checksum. */
        if (plan_peek(path, &plan)) {
            const uint64_t key = !ledgers->in_raw && migrate_needs_plan(&plan) ? plan.build_id : 0;

            g_array_append_vals(ledgers->files,
                                &(LedgerFile){g_steal_pointer(&path), key, plan.checksum, true}, 1);
        }
    }
}

static Ledger *read_ledger(const LedgerFile *file)
{
    g_autoptr(GMappedFile) mapped =
        g_file_test(file->path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(file->path, false, NULL) : NULL;
    g_autoptr(GBytes) bytes = mapped ? g_mapped_file_get_bytes(mapped) : g_bytes_new(NULL, 0);
    size_t size;
    const PlanHeader *plan = g_bytes_get_data(bytes, &size);

    if (!file->is_plan)
        return ledger_from_file(bytes);
    if (size < sizeof *plan || plan->size != size || plan_checksum_of(plan, NULL) != file->plan_checksum)
        return NULL;

    g_autoptr(GBytes) current = migrate_plan(bytes);

    return ledger_from_plan(current);
}

/* The first sound one with that key or, BY_PLAN, that checksum. */
static LedgerFile *find(RunLedgers *ledgers, uint64_t wanted, bool by_plan)
{
    for (guint i = 0;; i++) {
        if (i == ledgers->files->len && !ledgers->has_listed_cache && (by_plan || !ledgers->in_raw))
            list_cache(ledgers);
        if (i == ledgers->files->len)
            return NULL;

        LedgerFile *file = &g_array_index(ledgers->files, LedgerFile, i);

        if ((by_plan ? file->plan_checksum : file->file_key) != wanted)
            continue;
        if (!file->is_read)
            file->ledger = read_ledger(file);
        file->is_read = true;
        if (file->ledger)
            return file;
    }
}

const Ledger *run_ledgers_of_file(RunLedgers *ledgers, uint64_t file_key)
{
    const LedgerFile *file = find(ledgers, file_key, false);

    return file ? file->ledger : NULL;
}

const Ledger *run_ledgers_of_plan(RunLedgers *ledgers, uint64_t checksum, const uint64_t *counters,
                                  uint32_t count)
{
    LedgerFile *file = find(ledgers, checksum, true);

    if (!file || file->ledger->counter_count != count)
        return NULL;
    if (counters && !file->used)
        file->used = g_new0(uint64_t, count);
    for (uint32_t i = 0; counters && i < count; i++)
        if (counters[i])
            file->used[i] = 1;
    return file->ledger;
}

void run_ledgers_trim(RunLedgers *ledgers)
{
    for (guint i = 0; i < ledgers->in_raw; i++) {
        const LedgerFile *file = &g_array_index(ledgers->files, LedgerFile, i);
        g_autoptr(Ledger) trimmed = file->ledger ? ledger_trim(file->ledger, file->used) : NULL;
        g_autofree char *draft = g_strdup_printf("%s.%d", file->path, getpid());

        if (trimmed &&
            g_bytes_get_size(trimmed->bytes) + PLAN_PAGE <= g_bytes_get_size(file->ledger->bytes) &&
            ledger_save(trimmed, draft) && rename(draft, file->path))
            unlink(draft);
    }
}
