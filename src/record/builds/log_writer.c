#include "record/builds/log_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"

enum { USUAL_RECORD_SIZE = 4096, LARGEST_BACKLOG = 256 << 20 };

struct LogWriter {
    char *path;
    int file;
    GString *backlog;
    bool overflowed;
};

LogWriter *log_writer_open(const char *raw, GError **error)
{
    g_autoptr(LogWriter) writer = g_new0(LogWriter, 1);

    writer->path = files_host_path(raw, g_get_host_name(), BUILD_LOG_SUFFIX);
    writer->backlog = g_string_new(NULL);
    writer->file = open(writer->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (writer->file < 0) {
        fail_errno(error, "cannot create %s", writer->path);
        return NULL;
    }
    return g_steal_pointer(&writer);
}

void log_writer_free(LogWriter *writer)
{
    if (!writer)
        return;
    if (writer->file >= 0)
        close(writer->file);
    g_string_free(writer->backlog, true);
    g_free(writer->path);
    g_free(writer);
}

void log_writer_add(LogWriter *writer, BuildRecord record)
{
    GString *backlog = writer->backlog;
    size_t start = backlog->len;

    if (start > LARGEST_BACKLOG) {
        writer->overflowed = true;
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

bool log_writer_flush(LogWriter *writer, GError **error)
{
    while (writer->backlog->len > 0) {
        ssize_t written = write_unharmed(writer->file, writer->backlog);

        if (written <= 0)
            return fail_errno(error, "cannot write %s", writer->path);
        g_string_erase(writer->backlog, 0, written);
    }
    return !writer->overflowed ||
           fail(error, "cannot write all of %s: there was no room for too long", writer->path);
}
