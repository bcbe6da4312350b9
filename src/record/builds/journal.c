#include "record/builds/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"

enum { USUAL_RECORD_SIZE = 4096, LARGEST_BACKLOG = 256 << 20 };

struct Journal {
    char *path;
    int file;
    GString *backlog;
    bool overflowed;
};

Journal *journal_open(const char *raw, GError **error)
{
    g_autoptr(Journal) journal = g_new0(Journal, 1);

    journal->path = files_host_path(raw, g_get_host_name(), BUILD_LOG_SUFFIX);
    journal->backlog = g_string_new(NULL);
    journal->file = open(journal->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (journal->file < 0) {
        fail_errno(error, "cannot create %s", journal->path);
        return NULL;
    }
    return g_steal_pointer(&journal);
}

void journal_free(Journal *journal)
{
    if (!journal)
        return;
    if (journal->file >= 0)
        close(journal->file);
    g_string_free(journal->backlog, true);
    g_free(journal->path);
    g_free(journal);
}

void journal_add(Journal *journal, BuildRecord record)
{
    GString *backlog = journal->backlog;
    size_t start = backlog->len;

    if (start > LARGEST_BACKLOG) {
        journal->overflowed = true;
        return;
    }
    record.time_ns = monotonic_ns();
    g_string_set_size(backlog, start + USUAL_RECORD_SIZE);

    size_t size = build_log_encode(&record, backlog->str + start, USUAL_RECORD_SIZE);

    g_string_set_size(backlog, start + size);
    if (size > USUAL_RECORD_SIZE)
        build_log_encode(&record, backlog->str + start, size);
}

/* Under `ulimit -f`, a write past the limit would end us. */
static ssize_t write_unharmed(int file, const GString *bytes)
{
    struct sigaction saved;

    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &saved);

    ssize_t written = write(file, bytes->str, bytes->len);

    sigaction(SIGXFSZ, &saved, NULL);
    return written;
}

bool journal_flush(Journal *journal, GError **error)
{
    while (journal->backlog->len > 0) {
        ssize_t written = write_unharmed(journal->file, journal->backlog);

        if (written <= 0)
            return fail_errno(error, "cannot write %s", journal->path);
        g_string_erase(journal->backlog, 0, written);
    }
    return !journal->overflowed ||
           fail(error, "cannot write all of %s: there was no room for too long", journal->path);
}
