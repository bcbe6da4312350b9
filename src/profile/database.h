/* What the writer and the reader of a profile share. Private to profile/. */
#pragma once

#include <sqlite3.h>

#include "profile/store.h"

typedef sqlite3 Database;
typedef sqlite3_stmt Statement;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Statement, sqlite3_finalize)

/* "hotl", in the file's header, where file(1) and we look for it. */
enum { PROFILE_APPLICATION_ID = 0x686f746c };

/* The Facts and their Settings, each as the one row of a table, and their arrays. */
extern const StoreTable experiment_table, options_table;
extern const StoreTable facts_tables[];

static inline GArray *store_rows(const Facts *owner, size_t offset)
{
    return G_STRUCT_MEMBER(GArray *, owner, offset);
}

Database *database_open(const char *path, int flags, GError **error);

/* Sets ERROR to what SQLite last said, and returns false. */
bool database_fail(Database *database, GError **error);

Statement *database_prepare(Database *database, const char *sql, GError **error);

bool database_execute(Database *database, const char *sql, GError **error);

/* "id, host_id, pid". The caller frees it. */
char *store_column_list(const StoreTable *table);
