/* Brings a profile of an earlier release up to date, in memory. No other code knows an earlier schema.
 *
 * migrations/KIND_N.sql turns version N - 1 into version N, as far as the reader needs it. */
#include "base/embed.h"
#include "profile/database.h"

EMBED_TEXT(run_2_sql, "profile/migrations/run_2.sql")
EMBED_TEXT(build_2_sql, "profile/migrations/build_2.sql")

static const struct {
    int version;
    const char *kind;
    const char *sql;
} MIGRATIONS[] = {{2, "run", run_2_sql}, {2, "build", build_2_sql}};

static bool copy_database(Database *to, Database *from, GError **error)
{
    sqlite3_backup *backup = sqlite3_backup_init(to, "main", from, "main");

    if (backup)
        sqlite3_backup_step(backup, -1);
    return (backup && sqlite3_backup_finish(backup) == SQLITE_OK) || database_fail(to, error);
}

Database *database_migrate(Database *stored, int version, const char *kind, GError **error)
{
    g_autoptr(Database) database = NULL;

    sqlite3_open(":memory:", &database);
    /* The file may have come by mail, with code of its own. */
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    if (!copy_database(database, stored, error))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(MIGRATIONS); i++)
        if (MIGRATIONS[i].version > version && g_str_equal(MIGRATIONS[i].kind, kind) &&
            !database_execute(database, MIGRATIONS[i].sql, error))
            return NULL;
    return g_steal_pointer(&database);
}
