#include "base/error.h"
#include "profile/database.h"

const StoreTable experiment_table = {
    .name = "experiment",
    .row_size = sizeof(Facts),
    .fields = (const StoreField[]){STORE_TEXT(Facts, kind),
                                   STORE_TEXT_OR_NULL(Facts, name),
                                   STORE_TEXT_OR_NULL(Facts, command),
                                   STORE_TEXT_OR_NULL(Facts, directory),
                                   STORE_TEXT_OR_NULL(Facts, started),
                                   STORE_TEXT_OR_NULL(Facts, hotloop_version),
                                   STORE_INTEGER_OR_NONE(Facts, wall_ns),
                                   STORE_INTEGER_OR_NONE(Facts, cpu_ns),
                                   STORE_INTEGER_OR_NONE(Facts, exit_status),
                                   STORE_INTEGER_OR_NONE(Facts, signal),
                                   {NULL}},
};

const StoreTable options_table = {
    .name = "options",
    .row_size = sizeof(Settings),
    .fields = (const StoreField[]){STORE_INTEGER_OR_NONE(Settings, rate_hz),
                                   STORE_INTEGER_OR_NONE(Settings, max_size),
                                   STORE_INTEGER_OR_NONE(Settings, start_after_ns),
                                   STORE_INTEGER_OR_NONE(Settings, duration_ns),
                                   STORE_INTEGER_OR_NONE(Settings, memory_kb),
                                   STORE_INTEGER_OR_NONE(Settings, peak_kflops),
                                   STORE_INTEGER_OR_NONE(Settings, job_size),
                                   {NULL}},
};

/* clang-format off */
#define SETTINGS_TABLE(table, Row, ...) \
    {#table, offsetof(Facts, settings.table), sizeof(Row), WITHOUT_ID, (const StoreField[]){__VA_ARGS__, {NULL}}}
/* clang-format on */

const StoreTable facts_tables[] = {
    STORE_TABLE(Facts, warnings, Warning, WITH_ID, STORE_TEXT(Warning, code), STORE_TEXT(Warning, message),
                STORE_TEXT_OR_NULL(Warning, remedy)),
    SETTINGS_TABLE(text_settings, TextSetting, STORE_TEXT(TextSetting, name), STORE_TEXT(TextSetting, value)),
    SETTINGS_TABLE(plan_delays, PlanDelay, STORE_TEXT(PlanDelay, host), STORE_INTEGER(PlanDelay, pid),
                   STORE_INTEGER(PlanDelay, ns)),
    SETTINGS_TABLE(allowed_cpus, AllowedCpu, STORE_INTEGER(AllowedCpu, mask), STORE_TEXT(AllowedCpu, host),
                   STORE_INTEGER(AllowedCpu, cpu)),
    {NULL},
};

void store_init(const StoreSchema *schema, Facts *owner)
{
    facts_init(owner, schema->kind);
    for (const StoreTable *table = schema->tables; table->name; table++)
        G_STRUCT_MEMBER(GArray *, owner, table->offset) = g_array_new(false, true, table->row_size);
}

void store_clear(const StoreSchema *schema, Facts *owner)
{
    for (const StoreTable *table = schema->tables; table->name; table++)
        g_array_unref(store_rows(owner, table->offset));
    facts_clear(owner);
}

char *store_column_list(const StoreTable *table)
{
    GString *list = g_string_new(table->has_id ? "id" : "");

    for (const StoreField *field = table->fields; field->column; field++)
        g_string_append_printf(list, "%s%s", list->len ? ", " : "", field->column);
    return g_string_free(list, false);
}

bool database_fail(Database *database, GError **error)
{
    int code = sqlite3_errcode(database), cause = sqlite3_system_errno(database);

    if ((code == SQLITE_CANTOPEN || code == SQLITE_IOERR) && cause)
        return fail(error, "%s", g_strerror(cause));
    return fail(error, "%s", sqlite3_errmsg(database));
}

Database *database_open(const char *path, int flags, GError **error)
{
    g_autoptr(Database) database = NULL;

    /* With "./", a directory named "file:x" is no URI. A profile is written once, under another name, so it
     * needs none of the locks that parallel file systems often lack. */
    g_autofree char *plain = g_path_is_absolute(path) ? g_strdup(path) : g_strconcat("./", path, NULL);

    if (sqlite3_open_v2(plain, &database, flags | SQLITE_OPEN_NOMUTEX, "unix-none") != SQLITE_OK) {
        database_fail(database, error);
        return NULL;
    }
    return g_steal_pointer(&database);
}

bool database_execute(Database *database, const char *sql, GError **error)
{
    return sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK || database_fail(database, error);
}

Statement *database_prepare(Database *database, const char *sql, GError **error)
{
    Statement *statement = NULL;

    if (sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK)
        database_fail(database, error);
    return statement;
}
