/* Writes a profile under a temporary name, and renames it. */
#include <errno.h>
#include <glib/gstdio.h>

#include "base/embed.h"
#include "base/error.h"
#include "profile/database.h"

EMBED_TEXT(facts_sql, "profile/facts.sql")

static bool execute(Database *database, const char *sql, GError **error)
{
    return sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK || database_fail(database, error);
}

/* Other SQL clients refuse text that is not UTF-8. */
static void bind_text(Statement *statement, int index, const char *text)
{
    if (!text || g_utf8_validate(text, -1, NULL))
        sqlite3_bind_text(statement, index, text, -1, SQLITE_STATIC);
    else
        sqlite3_bind_text(statement, index, g_utf8_make_valid(text, -1), -1, g_free);
}

static void bind_integer(Statement *statement, int index, int64_t value)
{
    if (value == NONE)
        sqlite3_bind_null(statement, index);
    else
        sqlite3_bind_int64(statement, index, value);
}

static void bind_field(Statement *statement, int index, const StoreField *field, const void *row)
{
    switch (field->type) {
    case FIELD_INTEGER:
        bind_integer(statement, index, G_STRUCT_MEMBER(int64_t, row, field->offset));
        break;
    case FIELD_ID:
    case FIELD_PARENT:
        bind_integer(statement, index, G_STRUCT_MEMBER(Id, row, field->offset));
        break;
    case FIELD_TEXT:
        bind_text(statement, index, G_STRUCT_MEMBER(const char *, row, field->offset));
        break;
    case FIELD_ENUM: {
        const char *word = field->words[G_STRUCT_MEMBER(unsigned, row, field->offset)];

        bind_text(statement, index, *word ? word : NULL);
        break;
    }
    }
}

static Statement *prepare_insert(Database *database, const StoreTable *table, GError **error)
{
    g_autofree char *columns = store_column_list(table);
    g_autoptr(GString) sql = g_string_new(NULL);

    g_string_printf(sql, "INSERT INTO %s (%s) VALUES (?", table->name, columns);
    for (const char *c = columns; *c; c++)
        if (*c == ',')
            g_string_append(sql, ", ?");
    return database_prepare(database, g_string_append_c(sql, ')')->str, error);
}

static bool insert_rows(Database *database, const StoreTable *table, const void *rows, size_t count,
                        GError **error)
{
    g_autoptr(Statement) insert = prepare_insert(database, table, error);

    if (!insert)
        return false;
    for (size_t id = 0; id < count; id++) {
        int index = 1;

        if (table->has_id)
            sqlite3_bind_int64(insert, index++, (int64_t)id);
        for (const StoreField *field = table->fields; field->column; field++)
            bind_field(insert, index++, field, (const char *)rows + id * table->row_size);
        if (sqlite3_step(insert) != SQLITE_DONE)
            return database_fail(database, error);
        sqlite3_reset(insert);
    }
    return true;
}

static bool insert_tables(Database *database, const StoreTable *tables, const Facts *owner, GError **error)
{
    for (const StoreTable *table = tables; table->name; table++) {
        const GArray *rows = store_rows(owner, table->offset);

        if (!insert_rows(database, table, rows->data, rows->len, error))
            return false;
    }
    return true;
}

static bool write_database(const StoreSchema *schema, const Facts *owner, const char *path, GError **error)
{
    g_autoptr(Database) database = database_open(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
    g_autofree char *begin = g_strdup_printf("PRAGMA journal_mode = OFF; BEGIN;"
                                             "PRAGMA application_id = %d; PRAGMA user_version = %d;",
                                             PROFILE_APPLICATION_ID, PROFILE_VERSION);

    return database && execute(database, begin, error) && execute(database, facts_sql, error) &&
           execute(database, schema->sql, error) &&
           insert_rows(database, &experiment_table, owner, 1, error) &&
           insert_tables(database, facts_tables, owner, error) &&
           insert_tables(database, schema->tables, owner, error) && execute(database, "COMMIT", error);
}

bool store_write(const StoreSchema *schema, const Facts *owner, const char *path, GError **error)
{
    g_autofree char *temporary = g_strdup_printf("%s.%08x.tmp", path, g_random_int());

    if (write_database(schema, owner, temporary, error)) {
        if (g_rename(temporary, path) == 0)
            return true;
        fail(error, "%s", g_strerror(errno));
    }
    g_unlink(temporary);
    g_prefix_error(error, "cannot write %s: ", path);
    return false;
}
