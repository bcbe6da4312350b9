/* Reads a profile. It may have come by mail, so every id is checked before a view follows it. */
#include <string.h>

#include "base/error.h"
#include "migrate/migrate.h"
#include "profile/database.h"

static bool read_number(Database *database, const char *sql, int *value, GError **error)
{
    g_autoptr(Statement) query = database_prepare(database, sql, error);

    if (!query)
        return false;
    if (sqlite3_step(query) != SQLITE_ROW)
        return database_fail(database, error);
    *value = sqlite3_column_int(query, 0);
    return true;
}

static char *read_kind(Database *database, GError **error)
{
    g_autoptr(Statement) query = database_prepare(database, "SELECT ifnull(kind, '') FROM experiment", error);

    if (query && sqlite3_step(query) == SQLITE_ROW)
        return g_strdup((const char *)sqlite3_column_text(query, 0));
    if (query)
        fail(error, "the table experiment is empty");
    return NULL;
}

static bool read_enum(const StoreField *field, const char *word, unsigned *value)
{
    for (*value = 0; field->words[*value]; ++*value)
        if (!strcmp(field->words[*value], word ? word : ""))
            return true;
    return false;
}

/* Fills one member of ROW, which has the index ID; false if the value is not one that a profile can hold. */
static bool read_field(Statement *query, int index, const StoreField *field, Facts *owner, void *row, Id id)
{
    bool is_null = sqlite3_column_type(query, index) == SQLITE_NULL;
    void *member = G_STRUCT_MEMBER_P(row, field->offset);

    if (is_null && !field->optional)
        return false;
    if (field->type == FIELD_TEXT) {
        *(const char **)member = facts_keep(owner, (const char *)sqlite3_column_text(query, index));
        return true;
    }
    if (field->type == FIELD_ENUM)
        return read_enum(field, (const char *)sqlite3_column_text(query, index), member);

    int64_t value = is_null ? NONE : sqlite3_column_int64(query, index);

    if (field->type == FIELD_INTEGER) {
        *(int64_t *)member = value;
        return is_null || value >= 0;
    }
    *(Id *)member = (Id)value;
    return is_null ||
           (value >= 0 && value < (field->type == FIELD_ID ? rows_in(store_rows(owner, field->target)) : id));
}

static bool read_row(Statement *query, const StoreTable *table, Facts *owner, void *row, Id id,
                     GError **error)
{
    int index = 0;

    if (table->has_id && sqlite3_column_int64(query, index++) != id)
        return fail(error, "the table %s lacks its row %d", table->name, id);
    for (const StoreField *field = table->fields; field->column; field++)
        if (!read_field(query, index++, field, owner, row, id))
            return fail(error, "row %d of the table %s has an impossible %s", id, table->name, field->column);
    return true;
}

static Statement *prepare_select(Database *database, const StoreTable *table, GError **error)
{
    g_autofree char *columns = store_column_list(table);
    g_autofree char *sql = g_strdup_printf("SELECT %s FROM %s ORDER BY rowid", columns, table->name);

    return database_prepare(database, sql, error);
}

static bool read_only_row(Database *database, const StoreTable *table, Facts *owner, void *row,
                          GError **error)
{
    g_autoptr(Statement) query = prepare_select(database, table, error);

    if (!query)
        return false;
    if (sqlite3_step(query) != SQLITE_ROW)
        return fail(error, "the table %s is empty", table->name);
    return read_row(query, table, owner, row, 0, error);
}

static bool read_table(Database *database, const StoreTable *table, Facts *owner, GError **error)
{
    g_autoptr(Statement) query = prepare_select(database, table, error);
    GArray *rows = store_rows(owner, table->offset);
    g_autofree char *counting = g_strdup_printf("SELECT count(*) FROM %s", table->name);
    int count = 0;

    if (!query || !read_number(database, counting, &count, error))
        return false;

    /* All at once, since a row may refer to a later one of its own table. */
    g_array_set_size(rows, count);
    for (Id id = 0; id < count; id++) {
        if (sqlite3_step(query) != SQLITE_ROW)
            return database_fail(database, error);
        if (!read_row(query, table, owner, rows->data + id * table->row_size, id, error))
            return false;
    }
    return true;
}

static bool read_tables(Database *database, const StoreTable *tables, Facts *owner, GError **error)
{
    for (const StoreTable *table = tables; table->name; table++)
        if (!read_table(database, table, owner, error))
            return false;
    return true;
}

static bool advise_reanalysis(GError **error, GError *cause)
{
    return fail(error, "%s" REANALYSE, cause->message);
}

static bool read_database(const StoreSchema *schema, Facts *owner, const char *path, GError **error)
{
    g_autoptr(Database) database = database_open(path, SQLITE_OPEN_READONLY, error);
    g_autoptr(GError) damage = NULL;
    int application = 0, version = 0;

    if (!database)
        return false;
    if (!read_number(database, "PRAGMA application_id", &application, &damage) ||
        !read_number(database, "PRAGMA user_version", &version, &damage))
        return advise_reanalysis(error, damage);
    if (application != PROFILE_APPLICATION_ID)
        return fail(error, "it is not a hotloop profile" REANALYSE);
    if (version > PROFILE_VERSION)
        return fail(error, "it has format version %d, and this hotloop reads up to %d\nuse a newer hotloop",
                    version, PROFILE_VERSION);
    if (version < 1)
        return fail(error, "it has format version %d, which no hotloop wrote" REANALYSE, version);

    g_autofree char *kind = read_kind(database, &damage);

    if (!kind)
        return advise_reanalysis(error, damage);
    if (strcmp(kind, schema->kind) != 0)
        return fail(error, "it holds a %s, not a %s", kind, schema->kind);

    g_autoptr(Database) migrated = NULL;

    if (version < PROFILE_VERSION && (sqlite3_open(":memory:", &migrated) != SQLITE_OK ||
                                      !migrate_profile(migrated, database, version, kind)))
        database_fail(migrated, &damage);

    Database *current = migrated ? migrated : database;

    if (damage || !read_only_row(current, &experiment_table, owner, owner, &damage) ||
        !read_only_row(current, &options_table, owner, &owner->settings, &damage) ||
        !read_tables(current, facts_tables, owner, &damage) ||
        !read_tables(current, schema->tables, owner, &damage))
        return advise_reanalysis(error, damage);
    if (migrated)
        schema->mask_secrets(owner);
    return true;
}

bool store_read(const StoreSchema *schema, Facts *owner, const char *path, GError **error)
{
    if (read_database(schema, owner, path, error))
        return true;
    g_prefix_error(error, "cannot read %s: ", path);
    return false;
}

bool profile_holds(const char *path, const char *kind)
{
    g_autoptr(Database) database = database_open(path, SQLITE_OPEN_READONLY, NULL);
    g_autofree char *stored = database ? read_kind(database, NULL) : NULL;

    return !g_strcmp0(stored, kind);
}
