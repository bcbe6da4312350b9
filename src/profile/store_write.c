/* Writes a profile under a temporary name, and renames it. */
#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/error.h"
#include "profile/database.h"

EMBED_TEXT(facts_sql, "profile/facts.sql")

/* A word at a time, which GLib's tests are not. */
static bool is_ascii(const char *text, size_t length)
{
    uint64_t bits = 0, word;

    for (; length >= sizeof word; text += sizeof word, length -= sizeof word) {
        memcpy(&word, text, sizeof word);
        bits |= word;
    }
    while (length--)
        bits |= (unsigned char)*text++;
    return !(bits & UINT64_C(0x8080808080808080));
}

/* Other SQL clients refuse text that is not UTF-8. */
static void bind_text(Statement *statement, int index, const char *text)
{
    const size_t length = text ? strlen(text) : 0;

    if (!text || is_ascii(text, length) || g_utf8_validate(text, -1, NULL))
        sqlite3_bind_text64(statement, index, text, length, SQLITE_STATIC, SQLITE_UTF8);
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

static Statement *prepare_insert(Database *database, const StoreTable *table, size_t batch, GError **error)
{
    g_autofree char *columns = store_column_list(table);
    g_autoptr(GString) sql = g_string_new(NULL);

    g_string_printf(sql, "INSERT INTO %s (%s) VALUES ", table->name, columns);
    for (size_t row = 0; row < batch; row++) {
        g_string_append(sql, row ? ", (?" : "(?");
        for (const char *c = columns; *c; c++)
            if (*c == ',')
                g_string_append(sql, ", ?");
        g_string_append_c(sql, ')');
    }
    return database_prepare(database, sql->str, error);
}

/* Inserts the rows from ID to END, which are a multiple of BATCH. */
static bool insert_batches(Database *database, const StoreTable *table, const void *rows, size_t id,
                           size_t end, size_t batch, GError **error)
{
    if (id == end)
        return true;

    g_autoptr(Statement) insert = prepare_insert(database, table, batch, error);

    if (!insert)
        return false;
    while (id < end) {
        int index = 1;

        for (const size_t stop = id + batch; id < stop; id++) {
            if (table->has_id)
                sqlite3_bind_int64(insert, index++, (int64_t)id);
            for (const StoreField *field = table->fields; field->column; field++)
                bind_field(insert, index++, field, (const char *)rows + id * table->row_size);
        }
        if (sqlite3_step(insert) != SQLITE_DONE)
            return database_fail(database, error);
        sqlite3_reset(insert);
    }
    return true;
}

/* To run a statement costs more than to insert a narrow row. Older SQLites allow one 999 values. */
static bool insert_rows(Database *database, const StoreTable *table, const void *rows, size_t count,
                        GError **error)
{
    enum { BATCH = 32 };
    const size_t batched = count - count % BATCH;

    return insert_batches(database, table, rows, 0, batched, BATCH, error) &&
           insert_batches(database, table, rows, batched, count, 1, error);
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

    return database && database_execute(database, begin, error) &&
           database_execute(database, facts_sql, error) && database_execute(database, schema->sql, error) &&
           insert_rows(database, &experiment_table, owner, 1, error) &&
           insert_rows(database, &options_table, &owner->settings, 1, error) &&
           insert_tables(database, facts_tables, owner, error) &&
           insert_tables(database, schema->tables, owner, error) &&
           database_execute(database, "COMMIT", error);
}

/* Of writers that were killed, or that are still making what is now there. */
static void remove_temporaries(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);

    for (const char *other; listing && (other = g_dir_read_name(listing));) {
        g_autofree char *temporary = g_build_filename(folder, other, NULL);

        if (g_str_has_prefix(other, name) &&
            g_regex_match_simple("^\\.[0-9a-f]{8}\\.tmp$", other + strlen(name), G_REGEX_RAW, 0))
            g_unlink(temporary);
    }
}

bool store_write(const StoreSchema *schema, const Facts *owner, const char *path, GError **error)
{
    g_autofree char *temporary = g_strdup_printf("%s.%08x.tmp", path, g_random_int());

    if (write_database(schema, owner, temporary, error)) {
        /* If ours is gone, another writer has finished first. */
        if (g_rename(temporary, path) == 0 || (errno == ENOENT && access(path, F_OK) == 0)) {
            remove_temporaries(path);
            return true;
        }
        fail(error, "%s", g_strerror(errno));
    }
    g_unlink(temporary);
    g_prefix_error(error, "cannot write %s: ", path);
    return false;
}
