#include "record/perf/subject.h"

#include <unistd.h>

#include "format/secrets.h"
#include "record/kept_files.h"
#include "record/procfs.h"
#include "record/rank.h"

enum { LONGEST_COMMAND = 4096 };

static uint64_t since_start_us(const Subject *subject, uint64_t time_ns)
{
    const uint64_t start_ns = subject->file.header.start_monotonic_ns;

    return (MAX(time_ns, start_ns) - start_ns) / 1000;
}

static void note(Subject *subject, const TraceRecord *record)
{
    trace_file_append(&subject->file, &subject->notes, record);
    subject->has_changed = true;
}

static void note_pause(Subject *subject, bool paused, uint64_t time_ns)
{
    note(subject, &(TraceRecord){TRACE_PAUSE, .pause = {since_start_us(subject, time_ns), paused}});
    subject->is_paused = paused;
}

/* Notes the edges of the window up to TIME_NS. */
static void note_window(Subject *subject, uint64_t time_ns)
{
    const SubjectContext *context = subject->context;

    if (subject->is_paused && !subject->has_opened && time_ns >= context->opens_ns)
        note_pause(subject, false, context->opens_ns);
    subject->has_opened = time_ns >= context->opens_ns;
    if (!subject->is_paused && (!subject->has_opened || time_ns >= context->closes_ns))
        note_pause(subject, true, subject->has_opened ? context->closes_ns : time_ns);
}

/* ---- The program ---- */

/* Describes the modules of SAMPLE that are new to the trace. */
static void note_modules(Subject *subject, const TraceSample *sample)
{
    for (uint32_t i = 0; i < sample->depth; i++) {
        const uint32_t number = trace_frame_module(sample->frames[i]);

        if (!number || !g_hash_table_add(subject->modules, GUINT_TO_POINTER(number)))
            continue;

        const CodeFile *file = code_files_numbered(subject->context->files, number);
        TraceModule module = file->module;

        if (g_strcmp0(module.path, subject->executable) == 0)
            module.kind = TRACE_EXECUTABLE;
        subject->file.header.modules = MAX(subject->file.header.modules, number);
        note(subject, &(TraceRecord){TRACE_MODULE, .module = module});
        kept_files_add(subject->context->raw, &module, file->image);
    }
}

/* A process that is gone by now most likely had our own environment. */
static void find_rank(pid_t pid, TraceImage *image)
{
    g_auto(GStrv) environment = procfs_words(pid, "environ");

    rank_describe(*environment ? pid : getpid(), *environment ? environment : environ, image);
}

static void note_image(Subject *subject, const char *executable, uint64_t time_ns)
{
    g_autoptr(GString) words = g_string_new(NULL);

    procfs_read(subject->pid, "cmdline", words);
    g_string_truncate(words, secrets_mask_arguments(words->str, words->len));
    for (gsize i = 0; i + 1 < words->len; i++)
        if (!words->str[i])
            words->str[i] = ' ';

    const char *command = words->len ? g_string_truncate(words, LONGEST_COMMAND)->str : executable;
    TraceRecord record = {TRACE_IMAGE, .image = {since_start_us(subject, time_ns), executable, command}};

    subject->executable = g_strdup(executable);
    find_rank(subject->pid, &record.image);
    note(subject, &record);
}

Subject *subject_new(const SubjectContext *context, pid_t pid, const Subject *parent, uint64_t time_ns)
{
    Subject *subject = g_new0(Subject, 1);

    subject->context = context;
    subject->pid = pid;
    subject->space = parent ? address_space_copy(parent->space) : address_space_new(context->files);
    subject->modules = g_hash_table_new(NULL, NULL);
    subject->threads = g_hash_table_new(NULL, NULL);
    trace_file_create(&subject->file, context->raw, pid, parent ? parent->pid : 0, time_ns,
                      context->events.period_us);
    note_window(subject, time_ns);
    if (context->not_counted) {
        subject->file.header.count_flags = TRACE_COUNTS_WANTED;
        note(subject, &(TraceRecord){TRACE_NOT_COUNTED, .not_counted = {0, context->not_counted}});
    }
    if (parent && parent->executable)
        note_image(subject, parent->executable, time_ns);
    return subject;
}

void subject_exec(Subject *subject)
{
    g_clear_pointer(&subject->executable, g_free);
    address_space_free(subject->space);
    subject->space = address_space_new(subject->context->files);
}

void subject_map(Subject *subject, const CodeMapping *mapping, uint64_t time_ns)
{
    /* The kernel maps the executable before any other file. */
    if (!subject->executable && *mapping->path == '/' && mapping->path[1] != '/')
        note_image(subject, mapping->path, time_ns);
    address_space_map(subject->space, mapping->start, mapping->end, mapping->offset, mapping->path);
}

static void discover_threads(Subject *subject, uint64_t time_ns)
{
    g_autoptr(GDir) tasks = g_dir_open(procfs_path(subject->pid, "task").text, 0, NULL);
    g_autoptr(GString) name = g_string_new(NULL);

    for (pid_t tid; (tid = procfs_next_id(tasks));) {
        SubjectThread *thread = subject_thread(subject, tid, time_ns);

        procfs_read(tid, "comm", name);
        g_strlcpy(thread->name, g_strchomp(name->str), sizeof thread->name);
    }
}

void subject_discover(Subject *subject, uint64_t time_ns)
{
    g_autofree char *executable = procfs_link(subject->pid, "exe");

    address_space_read(subject->space, subject->pid);
    note_image(subject, executable ? executable : "", time_ns);
    discover_threads(subject, time_ns);
}

/* ---- Threads ---- */

SubjectThread *subject_thread(Subject *subject, pid_t tid, uint64_t time_ns)
{
    SubjectThread *thread = g_hash_table_lookup(subject->threads, GINT_TO_POINTER(tid));

    if (thread)
        return thread;
    thread = g_malloc0(sizeof *thread + subject->context->events.cpus * sizeof *thread->sources);
    thread->subject = subject;
    thread->identity = (TraceThread){subject->file.header.threads++, tid, since_start_us(subject, time_ns)};
    thread->stream.thread = &thread->identity;
    thread->stated_ns = UINT64_MAX;

    /* A thread that calls exec takes the place of the first. */
    thread->cpu_ns = tid == subject->pid ? subject->first_thread_ns : 0;
    thread->sampled_us = thread->weighed_us = thread->cpu_ns / 1000;
    g_hash_table_insert(subject->threads, GINT_TO_POINTER(tid), thread);
    subject->has_changed = true;
    return thread;
}

void subject_add_time(SubjectThread *thread, uint64_t cpu_ns)
{
    thread->cpu_ns += cpu_ns;
    thread->subject->cpu_ns += cpu_ns;
    thread->subject->has_changed = true;
}

static void append(SubjectThread *thread, const TraceRecord *record)
{
    trace_file_append(&thread->subject->file, &thread->stream, record);
}

/* The samples that the kernel withheld leave time that none stands for. A sample without a stack says so, or
 * the others would be scaled to cover it. */
static void note_unseen_time(SubjectThread *thread, uint64_t time_us)
{
    const EventsFacts *events = &thread->subject->context->events;
    const uint64_t cpu_us = thread->cpu_ns / 1000;

    if (events->sees_kernel || cpu_us < thread->weighed_us + events->period_us)
        return;
    thread->sampled_us = MIN(thread->sampled_us + cpu_us - thread->weighed_us, cpu_us);
    thread->weighed_us = cpu_us;
    append(thread, &(TraceRecord){TRACE_SAMPLE, .sample = {time_us, thread->sampled_us}});
}

void subject_add_sample(SubjectThread *thread, const RingRecord *entry)
{
    Subject *subject = thread->subject;
    const uint64_t period_us = subject->context->events.period_us;
    TraceFrame frames[TRACE_MAX_FRAMES];
    TraceRecord record = {TRACE_SAMPLE, .sample = {
                                            .time_us = since_start_us(subject, entry->time_ns),
                                            .cpu_us = thread->cpu_ns / 1000,
                                            .user_us = entry->sample.in_kernel ? 0 : period_us,
                                            .kernel_us = entry->sample.in_kernel ? period_us : 0,
                                            .cpu = entry->cpu,
                                        }};

    /* A thread that was born while we attached may have an inherited event besides its own. */
    if (!thread->sources[entry->cpu])
        thread->sources[entry->cpu] = entry->source;
    if (thread->sources[entry->cpu] != entry->source)
        return;
    thread->weighed_us += period_us;
    note_unseen_time(thread, record.sample.time_us - MIN(record.sample.time_us, period_us));
    snapshot_walk(&entry->sample.snapshot, subject->space, frames, &record.sample);
    note_modules(subject, &record.sample);
    append(thread, &record);
    thread->sampled_us = record.sample.cpu_us;
}

static void note_state(SubjectThread *thread, uint64_t time_ns, bool ended)
{
    const TraceThreadState state = {thread->identity.number, since_start_us(thread->subject, time_ns),
                                    thread->cpu_ns / 1000, .ended = ended, .name = thread->name};

    append(thread, &(TraceRecord){TRACE_THREAD_STATE, .state = state});
    thread->stated_ns = thread->cpu_ns;
}

void subject_end_thread(SubjectThread *thread, uint64_t time_ns)
{
    Subject *subject = thread->subject;

    if ((pid_t)thread->identity.tid == subject->pid)
        subject->first_thread_ns = thread->cpu_ns;
    note_unseen_time(thread, since_start_us(subject, time_ns));
    note_state(thread, time_ns, true);
    trace_file_end_stream(&subject->file, &thread->stream);
    g_hash_table_remove(subject->threads, GSIZE_TO_POINTER(thread->identity.tid));
    g_free(thread);
}

/* ---- Flushing and ending ---- */

void subject_flush(Subject *subject, uint64_t time_ns)
{
    TraceHeader *header = &subject->file.header;
    GHashTableIter threads;
    ProcStatus status;

    if (subject->notes.writer.chunk)
        note_window(subject, time_ns);
    if (!subject->has_changed)
        return;
    trace_file_flush(&subject->file, &subject->notes);
    g_hash_table_iter_init(&threads, subject->threads);
    for (SubjectThread *thread; g_hash_table_iter_next(&threads, NULL, (void **)&thread);) {
        if (thread->stated_ns != thread->cpu_ns)
            note_state(thread, time_ns, false);
        trace_file_flush(&subject->file, &thread->stream);
    }
    if (procfs_status(subject->pid, &status))
        header->peak_rss_kb = MAX(header->peak_rss_kb, status.peak_kb);
    header->last_us = since_start_us(subject, time_ns);
    header->cpu_us = subject->cpu_ns / 1000;
    trace_file_flush_header(&subject->file);
    subject->has_changed = false;
}

static void close_trace(Subject *subject, TraceEnding ending, uint64_t time_ns)
{
    g_autoptr(GList) threads = g_hash_table_get_values(subject->threads);

    for (const GList *thread = threads; thread; thread = thread->next)
        subject_end_thread(thread->data, time_ns);
    note_window(subject, time_ns);
    trace_file_end_stream(&subject->file, &subject->notes);
    subject->file.header.ended = ending;
    subject->has_changed = true;
    subject_flush(subject, time_ns);
}

static void subject_free(Subject *subject)
{
    trace_file_clear(&subject->file);
    address_space_free(subject->space);
    g_hash_table_unref(subject->modules);
    g_hash_table_unref(subject->threads);
    g_free(subject->executable);
    g_free(subject);
}

void subject_end(Subject *subject, TraceEnding ending, uint64_t time_ns)
{
    close_trace(subject, ending, time_ns);
    subject_free(subject);
}

void subject_discard(Subject *subject)
{
    close_trace(subject, TRACE_RUNNING, subject->file.header.start_monotonic_ns);
    unlink(subject->file.path);
    subject_free(subject);
}
