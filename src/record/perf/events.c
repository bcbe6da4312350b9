/* New threads inherit an event only if it is bound to a CPU, so each followed thread has one for every CPU.
 * The rings belong to idle events of our own, which outlive any of those threads. */
#include "record/perf/events.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "record/perf/native/sampled_registers.h"

/* ---- The ring ----
 *
 * The layouts are those of perf_event_open(2), for RING_SAMPLE_TYPE. */

typedef struct {
    int cpu, file;
    struct perf_event_mmap_page *control; /* the data follows this page */
} Ring;

/* Begins a sample, and ends every other record. */
typedef struct {
    uint32_t pid, tid;
    uint64_t time_ns, source;
} Origin;

/* Copies from OFFSET in the oldest record, which may wrap around. */
static void peek(const Ring *ring, size_t offset, void *out, size_t size)
{
    const struct perf_event_mmap_page *control = ring->control;
    const uint8_t *data = (const uint8_t *)control + control->data_offset;
    size_t start = (control->data_tail + offset) % control->data_size;
    size_t first = MIN(size, control->data_size - start);

    memcpy(out, data + start, first);
    memcpy((uint8_t *)out + first, data, size - first);
}

static Origin peek_origin(const Ring *ring, struct perf_event_header *header)
{
    Origin origin;

    peek(ring, 0, header, sizeof *header);
    peek(ring, header->type == PERF_RECORD_SAMPLE ? sizeof *header : header->size - sizeof origin, &origin,
         sizeof origin);
    return origin;
}

/* The time of the oldest record; UINT64_MAX if there is none. */
static uint64_t ring_next_time(const Ring *ring)
{
    struct perf_event_header header;

    if (__atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) == ring->control->data_tail)
        return UINT64_MAX;
    return peek_origin(ring, &header).time_ns;
}

static uint64_t read_long(Cursor *body)
{
    return cursor_uint(body, sizeof(uint64_t));
}

static pid_t read_id(Cursor *body)
{
    return (pid_t)cursor_uint(body, sizeof(uint32_t));
}

static RingRecordKind read_snapshot(Cursor *body, Snapshot *snapshot)
{
    cursor_take(body, sizeof(Origin));
    if (read_long(body) != PERF_SAMPLE_REGS_ABI_64)
        return RING_OTHER;
    snapshot->registers = sampled_registers_read(body);

    const uint64_t room = read_long(body);

    snapshot->stack = cursor_take(body, room);
    snapshot->size = read_long(body);
    snapshot->is_cut = snapshot->size == room;
    return RING_SAMPLE;
}

static CodeMapping read_mapping(Cursor *body)
{
    CodeMapping mapping;

    cursor_take(body, 2 * sizeof(uint32_t));
    mapping.start = read_long(body);
    mapping.end = mapping.start + read_long(body);
    mapping.offset = read_long(body);
    mapping.path = cursor_string(body);
    return mapping;
}

static RingRecordKind read_body(const struct perf_event_header *header, Cursor *body, RingRecord *entry)
{
    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        entry->sample.in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
        return read_snapshot(body, &entry->sample.snapshot);
    case PERF_RECORD_SWITCH:
        return header->misc & PERF_RECORD_MISC_SWITCH_OUT ? RING_SWITCH_OUT : RING_SWITCH_IN;
    case PERF_RECORD_FORK:
        entry->child.pid = read_id(body);
        entry->pid = read_id(body);
        entry->child.tid = read_id(body);
        entry->tid = read_id(body);
        return RING_FORK;
    case PERF_RECORD_COMM: /* one thread may name another */
        entry->pid = read_id(body);
        entry->tid = read_id(body);
        entry->name = cursor_string(body);
        return header->misc & PERF_RECORD_MISC_COMM_EXEC ? RING_EXEC : RING_NAME;
    case PERF_RECORD_MMAP:
        entry->mapping = read_mapping(body);
        return RING_MAPPING;
    case PERF_RECORD_EXIT:
        return RING_EXIT;
    case PERF_RECORD_LOST:
        read_long(body);
        entry->lost = read_long(body);
        return RING_LOSS;
    default:
        return RING_OTHER;
    }
}

/* Takes the oldest record, which must exist. BUFFER has RING_LARGEST_RECORD bytes. */
static RingRecord ring_take(Ring *ring, uint8_t *buffer)
{
    struct perf_event_header header;
    const Origin origin = peek_origin(ring, &header);
    RingRecord entry = {RING_OTHER,        ring->cpu,      (pid_t)origin.pid,
                        (pid_t)origin.tid, origin.time_ns, origin.source};
    Cursor body = cursor_over(buffer, header.size - sizeof header);

    peek(ring, sizeof header, buffer, header.size - sizeof header);
    __atomic_store_n(&ring->control->data_tail, ring->control->data_tail + header.size, __ATOMIC_RELEASE);
    entry.kind = read_body(&header, &body, &entry);
    if (body.failed)
        entry.kind = RING_OTHER;
    return entry;
}

enum {
    LARGEST_RING = 4 << 20,
    SMALLEST_RING = 128 << 10,
    ALL_RINGS = 128 << 20, /* unless that leaves each less than the kernel grants to anyone: */
    GRANTED_RING = 512 << 10,
    SAMPLES_IN_RING = 32,
    LARGEST_STACK = 63 << 10,
    SMALLEST_STACK = 8 << 10,
    SPARE_FILES = 16, /* for traces, binaries and /proc */
};

struct Events {
    EventsFacts facts;
    size_t ring_size;
    GArray *rings; /* of Ring */
    GArray *files; /* of int: the events that sample */
    uint8_t buffer[RING_LARGEST_RECORD];
};

/* ---- Refusals ---- */

static int paranoia(void)
{
    g_autofree char *text = NULL;

    return g_file_get_contents("/proc/sys/kernel/perf_event_paranoid", &text, NULL, NULL)
               ? (int)g_ascii_strtoll(text, NULL, 10)
               : 0;
}

static uintmax_t limit_of(int resource)
{
    struct rlimit limit = {0};

    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

static bool fail_for_files(const Events *events, GError **error)
{
    return fail(error,
                "perf_event needs %d descriptors for each thread, and `ulimit -n` is %ju\nraise `ulimit -n`",
                events->facts.cpus, limit_of(RLIMIT_NOFILE));
}

static bool fail_to_open(const Events *events, int cause, GError **error)
{
    if (cause == EMFILE)
        return fail_for_files(events, error);
    if (cause == EACCES && paranoia() > 2)
        return fail(error,
                    "perf_event is forbidden: kernel.perf_event_paranoid is %d\n"
                    "ask for `sysctl kernel.perf_event_paranoid=2`",
                    paranoia());
    if (cause == EACCES || cause == EPERM || cause == ENOSYS)
        return fail(
            error,
            "perf_event is forbidden by a seccomp filter, a security module or the kernel's build (%s)\n"
            "in a container, add --cap-add=PERFMON",
            g_strerror(cause));
    return fail(error, "this kernel's perf_event cannot sample stacks: %s\nuse Linux 4.3 or later",
                g_strerror(cause));
}

/* ---- Opening ---- */

static int open_event(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    attributes->size = sizeof *attributes;
    attributes->type = PERF_TYPE_SOFTWARE;
    attributes->use_clockid = true;
    attributes->clockid = CLOCK_MONOTONIC;
    return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static int open_idle_event(int cpu, size_t ring_size, bool with_kernel)
{
    struct perf_event_attr attributes = {
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = true,
        .exclude_kernel = !with_kernel,
        .watermark = true,
        .wakeup_watermark = (uint32_t)ring_size / 4,
    };

    return open_event(&attributes, 0, cpu);
}

static bool may_see_kernel(void)
{
    int file = open_idle_event(-1, 0, true);

    return file >= 0 && close(file) == 0;
}

static void close_rings(Events *events)
{
    for (guint i = 0; i < events->rings->len; i++) {
        const Ring *ring = &g_array_index(events->rings, Ring, i);

        munmap(ring->control, events->ring_size + getpagesize());
        close(ring->file);
    }
    g_array_set_size(events->rings, 0);
}

/* Returns an errno, which is ENOMEM if the rings are too large; or 0. */
static int open_rings(Events *events)
{
    for (int cpu = 0; cpu < events->facts.cpus; cpu++) {
        Ring ring = {cpu, open_idle_event(cpu, events->ring_size, false)};

        if (ring.file < 0 && errno == ENODEV) /* offline */
            continue;
        if (ring.file < 0)
            return errno;
        ring.control =
            mmap(NULL, events->ring_size + getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, ring.file, 0);
        if (ring.control == MAP_FAILED) {
            close(ring.file);
            return ENOMEM;
        }
        g_array_append_val(events->rings, ring);
    }
    return 0;
}

static bool fit_rings(Events *events, GError **error)
{
    events->ring_size = LARGEST_RING;
    while (events->ring_size > GRANTED_RING && events->ring_size * events->facts.cpus > ALL_RINGS)
        events->ring_size /= 2;
    for (; events->ring_size >= SMALLEST_RING; events->ring_size /= 2) {
        const int cause = open_rings(events);

        if (cause != ENOMEM)
            return !cause || fail_to_open(events, cause, error);
        close_rings(events);
    }
    return fail(error,
                "perf_event needs %d KiB of locked memory, and `ulimit -l` is %ju\n"
                "raise `ulimit -l` or kernel.perf_event_mlock_kb, or end your other profilers",
                (SMALLEST_RING + getpagesize()) / 1024 * events->facts.cpus, limit_of(RLIMIT_MEMLOCK) / 1024);
}

static void raise_file_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

Events *events_new(uint32_t period_us, GError **error)
{
    g_autoptr(Events) events = g_new0(Events, 1);

    raise_file_limit();
    events->facts = (EventsFacts){period_us, (int)sysconf(_SC_NPROCESSORS_CONF), may_see_kernel()};
    events->rings = g_array_new(false, false, sizeof(Ring));
    events->files = g_array_new(false, false, sizeof(int));
    return fit_rings(events, error) ? g_steal_pointer(&events) : NULL;
}

void events_free(Events *events)
{
    if (!events)
        return;
    for (guint i = 0; i < events->files->len; i++)
        close(g_array_index(events->files, int, i));
    close_rings(events);
    g_array_unref(events->files);
    g_array_unref(events->rings);
    g_free(events);
}

EventsFacts events_facts(const Events *events)
{
    return events->facts;
}

static struct perf_event_attr describe_sampling(const Events *events, bool at_exec)
{
    return (struct perf_event_attr){
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = events->facts.period_us * UINT64_C(1000),
        .sample_type = RING_SAMPLE_TYPE,
        .sample_regs_user = SAMPLED_REGISTERS,
        .sample_stack_user = CLAMP(events->ring_size / SAMPLES_IN_RING, SMALLEST_STACK, LARGEST_STACK),
        .sample_id_all = true,
        .exclude_kernel = !events->facts.sees_kernel,
        .inherit = true,
        .disabled = at_exec,
        .enable_on_exec = at_exec,
        .mmap = true,
        .comm = true,
        .comm_exec = true,
        .task = true,
        .context_switch = true,
    };
}

bool events_follow(Events *events, pid_t tid, bool at_exec, GError **error)
{
    struct perf_event_attr attributes = describe_sampling(events, at_exec);

    for (guint i = 0; i < events->rings->len; i++) {
        const Ring *ring = &g_array_index(events->rings, Ring, i);
        const int file = open_event(&attributes, tid, ring->cpu);

        if (file < 0 && (errno == EACCES || errno == EPERM))
            return fail(
                error,
                "it is another user's process, or a privileged one\nrun hotloop as its owner, or as root");
        if (file < 0)
            return errno == ESRCH || fail_to_open(events, errno, error);
        g_array_append_val(events->files, file);
        if ((uintmax_t)file + SPARE_FILES > limit_of(RLIMIT_NOFILE))
            return fail_for_files(events, error);
        if (ioctl(file, PERF_EVENT_IOC_SET_OUTPUT, ring->file))
            return fail_to_open(events, errno, error);
    }
    return true;
}

/* ---- Reading ---- */

bool events_wait(Events *events, int stop, int timeout_ms)
{
    const guint count = events->rings->len;
    g_autofree struct pollfd *files = g_new0(struct pollfd, count + 1);

    for (guint i = 0; i <= count; i++)
        files[i] = (struct pollfd){i < count ? g_array_index(events->rings, Ring, i).file : stop, POLLIN};
    poll(files, count + 1, timeout_ms);
    return !files[count].revents;
}

void events_read(Events *events, uint64_t until_ns, void (*take)(const RingRecord *entry, void *data),
                 void *data)
{
    const guint count = events->rings->len;
    Ring *rings = (Ring *)events->rings->data;
    g_autofree uint64_t *times = g_new0(uint64_t, count);

    for (guint i = 0; i < count; i++)
        times[i] = ring_next_time(&rings[i]);
    for (;;) {
        guint first = 0;

        for (guint i = 1; i < count; i++)
            if (times[i] < times[first])
                first = i;
        if (times[first] > until_ns)
            return;

        const RingRecord entry = ring_take(&rings[first], events->buffer);

        take(&entry, data);
        times[first] = ring_next_time(&rings[first]);
    }
}
