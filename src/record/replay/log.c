#include "record/replay/log.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"

struct ReplayLog {
    char *path;
    int file; /* or -1 */
    bool was_opened;
    GHashTable *modules; /* the numbers of those in it */
};

ReplayLog *replay_log_new(const char *raw)
{
    g_autofree char *suffix = g_strdup_printf("-%d" REPLAY_LOG_SUFFIX, getpid());

    return g_memdup2(&(ReplayLog){files_host_path(raw, g_get_host_name(), suffix), -1, false,
                                  g_hash_table_new(NULL, NULL)},
                     sizeof(ReplayLog));
}

void replay_log_free(ReplayLog *log)
{
    if (log->file >= 0)
        close(log->file);
    g_hash_table_unref(log->modules);
    g_free(log->path);
    g_free(log);
}

static void put(Sink *sink, bool is_first, const ReplayRecord *record)
{
    if (is_first)
        replay_log_put_start(sink);
    replay_log_put(sink, record);
}

void replay_log_add(ReplayLog *log, const ReplayRecord *record)
{
    const bool is_first = !log->was_opened;
    Sink counter = {0};

    if (is_first)
        log->file = open(log->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    log->was_opened = true;
    put(&counter, is_first, record);

    g_autofree uint8_t *bytes = g_malloc(counter.size);

    put(&(Sink){bytes, counter.size}, is_first, record);
    if (log->file >= 0 && write(log->file, bytes, counter.size) != (ssize_t)counter.size) {
        close(log->file);
        log->file = -1;
    }
}

uint64_t replay_log_module(ReplayLog *log, const TraceModule *module)
{
    if (g_hash_table_add(log->modules, GSIZE_TO_POINTER(module->number)))
        replay_log_add(log, &(ReplayRecord){REPLAY_MODULE, .module = *module});
    return module->number;
}

void replay_log_add_capture(ReplayLog *log, ReplayCapture capture, const Measurement *measurement)
{
    capture.stream_size = sizeof(Stream);
    capture.measurement = (ReplayBytes){(const uint8_t *)measurement, offsetof(Measurement, streams)};
    capture.streams = (ReplayBytes){(const uint8_t *)measurement->streams,
                                    MIN(measurement->stream_count, MAX_STREAMS) * sizeof(Stream)};
    replay_log_add(log, &(ReplayRecord){REPLAY_CAPTURE, .capture = capture});
}

void replay_log_measurement(const ReplayCapture *capture, Measurement *measurement)
{
    const uint64_t size = capture->stream_size;

    memset(measurement, 0, sizeof *measurement);
    memcpy(measurement, capture->measurement.bytes,
           MIN(capture->measurement.size, offsetof(Measurement, streams)));
    measurement->stream_count = size ? (uint32_t)MIN(capture->streams.size / size, MAX_STREAMS) : 0;
    for (uint32_t i = 0; i < measurement->stream_count; i++)
        memcpy(&measurement->streams[i], capture->streams.bytes + i * size, MIN(size, sizeof(Stream)));
}
