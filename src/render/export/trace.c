/* Runs and builds in Chrome's Trace Event Format: one JSON object for each event, with times in microseconds.
 *
 * Processes and threads are numbered from 1, as the pids of different hosts may be equal. */
#include <inttypes.h>

#include "model/builds/job_figures.h"
#include "model/builds/timeline.h"
#include "model/figures.h"
#include "model/run/call_tree.h"
#include "render/cells.h"
#include "render/export/export.h"

enum { COUNTER_STEPS = 4096 };

/* A thread that was on the CPU for this much of a slice is drawn without a gap. */
static const double BUSY_SHARE = 0.9;

/* Events */

typedef struct {
    FILE *out;
    int pid, tid;
    bool has_events;
} Track;

static Track open_trace(FILE *out)
{
    fputs("{\"traceEvents\":[", out);
    return (Track){.out = out, .pid = 1};
}

static void close_trace(const Track *track)
{
    fputs("\n]}\n", track->out);
}

static void put_time(const Track *track, const char *key, int64_t ns)
{
    ns = MAX(ns, 0);
    fprintf(track->out, ",\"%s\":%" PRId64, key, ns / 1000);
    if (ns % 1000)
        fprintf(track->out, ".%03d", (int)(ns % 1000));
}

/* Leaves out a TEXT that is NULL. */
static void put_text(const Track *track, const char *key, const char *text)
{
    if (!text)
        return;
    fprintf(track->out, ",\"%s\":", key);
    put_json_text(text, track->out);
}

/* Leaves out a FIGURE that is NONE. */
static void put_figure(const Track *track, const char *key, int64_t figure)
{
    if (figure != NONE)
        fprintf(track->out, ",\"%s\":%" PRId64, key, figure);
}

/* The caller adds to the object, and closes it. */
static void open_event(Track *track, char phase, const char *name, int64_t time_ns)
{
    fprintf(track->out, "%s\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d", track->has_events ? "," : "", phase,
            track->pid, track->tid);
    track->has_events = true;
    put_time(track, "ts", time_ns);
    put_text(track, "name", name);
}

/* WHAT is "process_name" or "thread_name". */
static void name_track(Track *track, const char *what, const char *name)
{
    open_event(track, 'M', what, 0);
    fputs(",\"args\":{\"name\":", track->out);
    put_json_text(name, track->out);
    fputs("}}", track->out);
}

/* A run */

/* While it is open, END_NS is unset, and CPU_NS is the thread's CPU time when it began. */
typedef struct {
    Id frame;
    int64_t start_ns, end_ns, cpu_ns;
} Span;

/* A thread's stacks over time. A frame stays open for as long as the stacks that follow each other share it.
 */
typedef struct {
    const CallTree *tree;
    GArray *spans;       /* callers before their callees, which is how viewers nest those of equal times */
    GArray *open, *path; /* of indices of spans, and of frames; outermost first */
    int64_t now_ns, cpu_ns;
} Chart;

static Span *open_span(const Chart *chart, guint depth)
{
    return &g_array_index(chart->spans, Span, g_array_index(chart->open, guint, depth));
}

static void close_frames(Chart *chart, guint kept)
{
    for (guint depth = kept; depth < chart->open->len; depth++) {
        Span *span = open_span(chart, depth);

        span->end_ns = chart->now_ns;
        span->cpu_ns = chart->cpu_ns - span->cpu_ns;
    }
    g_array_set_size(chart->open, kept);
}

static void enter_stack(Chart *chart, Id stack)
{
    guint depth = 0;

    call_tree_path(chart->tree, call_tree_node_of(chart->tree, stack), chart->path);
    while (depth < MIN(chart->open->len, chart->path->len) &&
           open_span(chart, depth)->frame == g_array_index(chart->path, Id, depth))
        depth++;
    close_frames(chart, depth);
    for (; depth < chart->path->len; depth++) {
        const Span span = {g_array_index(chart->path, Id, depth), chart->now_ns, .cpu_ns = chart->cpu_ns};

        g_array_append_val(chart->open, chart->spans->len);
        g_array_append_val(chart->spans, span);
    }
}

/* In whole microseconds: viewers add the times as doubles, and a fraction could end a callee after its
 * caller. */
static void draw_span(Track *track, const CallTree *tree, const Span *span)
{
    const int64_t start_us = span->start_ns / 1000, end_us = span->end_ns / 1000;

    open_event(track, 'X', call_tree_frame(tree, span->frame)->name, 1000 * start_us);
    put_time(track, "dur", 1000 * (end_us - start_us));
    fprintf(track->out, ",\"args\":{\"cpu_ns\":%" PRId64 "}}", span->cpu_ns);
}

static int64_t part_ns(const Slice *part)
{
    return MAX(part->user_ns, 0) + MAX(part->kernel_ns, 0);
}

/* Lays the parts of the slice that starts at the row FIRST end to end. Returns the row after them. */
static Id draw_slice(Chart *chart, const Run *run, Id first)
{
    const Slice *slice = run_slice(run, first);
    const int64_t length_ns = slice->end_ns - slice->start_ns, before_ns = chart->cpu_ns;
    int64_t cpu_ns = 0;
    Id end = first;

    for (; end < rows_in(run->slices) && run_slice(run, end)->thread == slice->thread &&
           run_slice(run, end)->start_ns == slice->start_ns;
         end++)
        cpu_ns += part_ns(run_slice(run, end));

    const int64_t drawn_ns = (double)cpu_ns >= BUSY_SHARE * (double)length_ns ? length_ns : cpu_ns;

    if (slice->start_ns > chart->now_ns) {
        close_frames(chart, 0);
        chart->now_ns = slice->start_ns;
    }
    for (Id row = first; row < end; row++) {
        if (part_ns(run_slice(run, row)) == 0)
            continue;
        enter_stack(chart, run_slice(run, row)->stack);
        chart->cpu_ns += part_ns(run_slice(run, row));

        const double done = (double)(chart->cpu_ns - before_ns) / (double)cpu_ns;

        chart->now_ns = MAX(chart->now_ns, slice->start_ns + (int64_t)(done * (double)drawn_ns));
    }
    return end;
}

/* Draws the thread whose slices start at ROW. Returns the row after them. */
static Id draw_thread(Track *track, const CallTree *tree, Id row)
{
    const Run *run = tree->flat->model->run;
    const Id thread = run_slice(run, row)->thread;
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(Span));
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(guint));
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(Id));
    Chart chart = {tree, spans, open, path};

    while (row < rows_in(run->slices) && run_slice(run, row)->thread == thread)
        row = draw_slice(&chart, run, row);
    close_frames(&chart, 0);
    for (guint i = 0; i < spans->len; i++)
        draw_span(track, tree, &g_array_index(spans, Span, i));
    return row;
}

static char *process_name(const RunModel *model, Id id)
{
    const Process *process = run_process(model->run, id);
    g_autofree char *program = g_path_get_basename(process->executable ?: "?");
    GString *name = g_string_new(NULL);

    if (model->processes[id].rank != NONE)
        g_string_printf(name, "Rank %" PRId64 ": ", model->processes[id].rank);
    g_string_append_printf(name, "%s (PID %" PRId64 " on %s)", program, process->pid,
                           run_host(model->run, process->host)->name ?: "?");
    return g_string_free(name, false);
}

static void start_thread(Track *track, const RunModel *model, Id thread)
{
    const Id process = run_thread(model->run, thread)->process;
    const bool is_new_process = !track->has_events || track->pid != process + 1;
    g_autofree char *name = run_model_thread_name(model, thread);

    track->pid = process + 1;
    track->tid = rows_in(model->run->processes) + thread + 1; /* one that equals a pid is that process's */
    if (is_new_process) {
        g_autofree char *owner = process_name(model, process);

        name_track(track, "process_name", owner);
    }
    name_track(track, "thread_name", name);
}

void export_run_trace(const RunModel *model, FILE *out)
{
    g_autoptr(CallTree) tree = call_tree_new(model->flat);
    Track track = open_trace(out);

    for (Id row = 0; row < rows_in(model->run->slices);) {
        const Id thread = run_slice(model->run, row)->thread;

        if (run_model_counts(model, thread)) {
            start_thread(&track, model, thread);
            row = draw_thread(&track, tree, row);
        } else {
            row++;
        }
    }
    close_trace(&track);
}

/* A build */

static void draw_job(Track *track, const BuildModel *model, Id id, bool is_critical)
{
    const Job *job = build_job(model->build, id);

    open_event(track, 'X', job_name(model->build, id), job->start_ns);
    put_time(track, "dur", job_wall_ns(job));
    put_text(track, "cat", job_kind_name(job));
    fprintf(track->out, ",\"args\":{\"critical\":%s", is_critical ? "true" : "false");
    put_text(track, "component", model->components[model->job_components[id]]);
    put_figure(track, "cpu_ns", job_cpu_ns(job));
    put_figure(track, "max_rss_kb", job->max_rss_kb);
    put_figure(track, "exit_status", job->exit_status);
    put_figure(track, "signal", job->signal);
    put_text(track, "command", job->command);
    fputs("}}", track->out);
}

static void draw_jobs(Track *track, const BuildModel *model)
{
    const Id count = rows_in(model->build->jobs);
    g_autoptr(CriticalPath) path = critical_path_new(model->build);
    g_autofree int *rows = timeline_rows(model->build);
    int named = 0;

    for (Id id = 0; id < count; id++) {
        track->tid = track->pid + 1 + rows[id];
        if (rows[id] == named) {
            g_autofree char *name = g_strdup_printf("Row %d", ++named);

            name_track(track, "thread_name", name);
        }
        draw_job(track, model, id, critical_path_has(path, id));
    }
}

static void draw_memory(Track *track, const Build *build)
{
    g_autoptr(GArray) steps = timeline_slices(build, COUNTER_STEPS);
    int64_t shown_kb = NONE;

    for (guint i = 0; i < steps->len; i++) {
        const TimeSlice *step = &g_array_index(steps, TimeSlice, i);

        if (step->peak_rss_kb == NONE || step->peak_rss_kb == shown_kb)
            continue;
        shown_kb = step->peak_rss_kb;
        open_event(track, 'C', "Memory", step->start_ns);
        fprintf(track->out, ",\"args\":{\"MiB\":%.3f}}", to_megabytes(shown_kb));
    }
}

void export_build_trace(const BuildModel *model, FILE *out)
{
    Track track = open_trace(out);

    name_track(&track, "process_name", model->build->facts.command ?: "build");
    draw_memory(&track, model->build);
    draw_jobs(&track, model);
    close_trace(&track);
}
