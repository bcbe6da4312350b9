/* The table of modules, and the hook through which the loader reports to it.
 *
 * The loader calls the empty function at r_brk, for debuggers, before and after each change to its lists:
 * before any constructor runs, for dlclose and dlmopen too, and with its own lock held. A wrapper of dlopen
 * would instead change the caller whose RUNPATH is searched. */
#include "agent/loader/modules.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/store.h"
#include "agent/system.h"
#include "format/kept_file.h"
#include "format/text.h"

/* ---- Kept files ----
 *
 * Copies a file that the program has loaded, as format/kept_file.h says. It must be done now and from here:
 * a moment later the process may have ended, and its file been overwritten. A hard link would not survive
 * that, and would change the file's count of links. */

static void name_copy(char path[PATH_MAX], const TraceModule *module, const char *suffix)
{
    const size_t folder = (size_t)(text_after_last(store_path(), '/') - store_path());

    memcpy(path, store_path(), folder);
    text_format(path + folder, PATH_MAX - folder, KEPT_FILES_LOADED "/%s%s", kept_file_name(module).text,
                suffix);
}

static bool has_room(long to, off_t size)
{
    struct statfs disk = {0};

    KERNEL(fstatfs, to, &disk);
    return (uint64_t)size <= system_limit(RLIMIT_FSIZE) && kept_file_fits((uint64_t)size, &disk);
}

/* The first way shares the blocks, or leaves the work to the file server, where it can. */
static bool copy_bytes(long from, long to, off_t size)
{
    long done;

    while (size > 0 && (done = KERNEL(copy_file_range, from, NULL, to, NULL, size, 0)) > 0)
        size -= done;
    while (size > 0 && (done = KERNEL(sendfile, to, from, NULL, size)) > 0)
        size -= done;
    return size == 0;
}

/* Of the processes that load a file at once, the one that creates the unfinished copy fills it. */
static void copy(const char *source, const struct stat *status, const char *unfinished, const char *finished)
{
    const long to = KERNEL(openat, AT_FDCWD, unfinished, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                           (status->st_mode & 0666) | S_IRUSR | S_IWUSR);

    if (to < 0)
        return;

    const long from = KERNEL(openat, AT_FDCWD, source, O_RDONLY | O_CLOEXEC);
    const struct timespec times[] = {status->st_atim, status->st_mtim};
    bool whole = from >= 0 && has_room(to, status->st_size) && copy_bytes(from, to, status->st_size);

    KERNEL(utimensat, to, NULL, times, 0);
    whole &= KERNEL(close, to) == 0;
    if (from >= 0)
        KERNEL(close, from);
    if (!whole || KERNEL(renameat, AT_FDCWD, unfinished, AT_FDCWD, finished) != 0)
        KERNEL(unlinkat, AT_FDCWD, unfinished, 0);
}

/* Call it for one module at a time. A file that cannot be copied is only not kept. */
static void kept_files_add(const TraceModule *module)
{
    static char finished[PATH_MAX], unfinished[PATH_MAX];
    static int64_t budget = KEPT_FILE_BUDGET;
    /* This one is there even if the file is gone already, or never had a name. */
    const char *source =
        module->kind == TRACE_EXECUTABLE && getauxval(AT_BASE) ? "/proc/self/exe" : module->path;
    const time_t now = (time_t)(system_clock_ns(CLOCK_REALTIME) / 1000000000);
    struct stat status = {0};

    if (KERNEL(newfstatat, AT_FDCWD, source, &status, 0) != 0 || !S_ISREG(status.st_mode) ||
        !kept_file_is_at_risk(module, &status, (uid_t)KERNEL(geteuid), now, &budget))
        return;
    name_copy(finished, module, "");
    name_copy(unfinished, module, KEPT_FILE_UNFINISHED);
    if (KERNEL(faccessat, AT_FDCWD, finished, F_OK) != 0)
        copy(source, &status, unfinished, finished);
}

/* ---- The table ---- */

enum { HINT_COUNT = 1024, HINT_SHIFT = 14, STRING_BLOCK = 16 * 1024, BLOCK_MODULES = 64 };

/* glibc's r_debug_extended, which older headers lack. NEXT exists from version 2. */
typedef struct Namespace {
    struct r_debug debug;
    const struct Namespace *next;
} Namespace;

static struct {
    Module first[BLOCK_MODULES], *blocks[MODULES_MAX / BLOCK_MODULES]; /* the first is block 0 */
    uint32_t count;
    uint16_t hints[HINT_COUNT]; /* by address: the index of the module that was last found there */
    Lock lock;
    const Namespace *namespaces;
    const char *program;
    bool followed, unloading, overflowed;
    bool polled; /* what is found now may be running already */
    char *strings;
    size_t strings_left;
} modules;

static Module *entry_at(uint32_t index)
{
    return &(index < BLOCK_MODULES ? modules.first
                                   : modules.blocks[index / BLOCK_MODULES])[index % BLOCK_MODULES];
}

/* The entry after MODULE, or the first for NULL; NULL after the last. */
static Module *entry_after(const Module *module)
{
    return (Module *)modules_at(module ? module->index + 1 : 0);
}

static bool holds(const Module *module, uint64_t address)
{
    return __atomic_load_n(&module->present, __ATOMIC_ACQUIRE) && address >= module->loaded.start &&
           address < module->loaded.end;
}

const Module *modules_find(uint64_t address)
{
    uint16_t *hint = &modules.hints[(address >> HINT_SHIFT) % HINT_COUNT];
    Module *module = entry_at(__atomic_load_n(hint, __ATOMIC_ACQUIRE));

    if (holds(module, address))
        return module;
    for (uint32_t i = 0, count = __atomic_load_n(&modules.count, __ATOMIC_ACQUIRE); i < count; i++) {
        if (holds(entry_at(i), address)) {
            __atomic_store_n(hint, (uint16_t)i, __ATOMIC_RELEASE);
            return entry_at(i);
        }
    }
    return NULL;
}

const Module *modules_at(uint32_t index)
{
    return index < __atomic_load_n(&modules.count, __ATOMIC_ACQUIRE) ? entry_at(index) : NULL;
}

bool modules_may_be_stale(void)
{
    return !modules.followed || __atomic_load_n(&modules.unloading, __ATOMIC_RELAXED);
}

/* ---- What a module is ---- */

static TraceModuleKind kind_of(const Loaded *loaded, const struct link_map *map)
{
    if (map == modules.namespaces->debug.r_map)
        return TRACE_EXECUTABLE;
    if (loaded->start == getauxval(AT_SYSINFO_EHDR))
        return TRACE_VDSO;
    if ((uintptr_t)&modules >= loaded->start && (uintptr_t)&modules < loaded->end)
        return TRACE_AGENT;
    return TRACE_LIBRARY;
}

static void find_path(char path[TRACE_MAX_PATH], const char *name, TraceModuleKind kind)
{
    if (kind == TRACE_EXECUTABLE) {
        /* Under `ld.so PROGRAM` the kernel loads no interpreter, and /proc names the loader. */
        long length =
            getauxval(AT_BASE) ? KERNEL(readlinkat, AT_FDCWD, "/proc/self/exe", path, TRACE_MAX_PATH - 1) : 0;

        if (length > 0) {
            path[length] = '\0';
            return;
        }
        name = modules.program;
    }

    long used = name[0] != '/' && kind != TRACE_VDSO ? KERNEL(getcwd, path, TRACE_MAX_PATH - 1) : 0;

    if (used > 0)
        path[used - 1] = '/';
    else
        used = 0;
    text_format(path + used, TRACE_MAX_PATH - (size_t)used, "%s", name);
}

/* The strings last until the next call. */
static TraceModule describe(const Loaded *loaded, const struct link_map *map)
{
    static char path[TRACE_MAX_PATH], build_id[TRACE_MAX_BUILD_ID + 1];
    TraceModule record = {.kind = kind_of(loaded, map), .path = path, .build_id = build_id};
    struct stat status = {0};

    find_path(path, map->l_name, (TraceModuleKind)record.kind);
    loaded_build_id(loaded, build_id, sizeof build_id);
    if (!build_id[0] && KERNEL(newfstatat, AT_FDCWD, path, &status, 0) == 0) {
        record.file_size = (uint64_t)status.st_size;
        record.file_mtime_ns =
            (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    }
    return record;
}

static bool is_same_file(const TraceModule *a, const TraceModule *b)
{
    return strcmp(a->build_id, b->build_id) == 0 && strcmp(a->path, b->path) == 0 &&
           a->file_size == b->file_size && a->file_mtime_ns == b->file_mtime_ns;
}

/* libgomp answers with one load from static TLS. libomp, which may be installed under libgomp's name, goes
 * through __tls_get_addr, and that may allocate. */
static OpenMpRuntime find_openmp(const Loaded *loaded)
{
    if (!loaded_function(loaded, "GOMP_barrier").start)
        return (OpenMpRuntime){0};

    OpenMpRuntime runtime = {
        .level = (int (*)(void))loaded_function(loaded, "omp_get_level").start,
        .thread_number = (int (*)(void))loaded_function(loaded, "omp_get_thread_num").start,
    };

    runtime.safe_in_handler = runtime.level && runtime.thread_number &&
                              loaded_dynamic_value(loaded->dynamic, DT_FLAGS) & DF_STATIC_TLS &&
                              !loaded_function(loaded, "__kmpc_fork_call").start;
    return runtime;
}

/* ---- Changing the table, under its lock ---- */

static const char *keep_string(const char *string)
{
    size_t size = strlen(string) + 1;

    if (size > modules.strings_left) {
        modules.strings = system_allocate(STRING_BLOCK);
        modules.strings_left = modules.strings ? STRING_BLOCK : 0;
    }
    if (!modules.strings)
        return "";
    modules.strings_left -= size;
    modules.strings += size;
    return memcpy(modules.strings - size, string, size);
}

/* An unused entry for the file that RECORD describes, or NULL. */
static Module *entry_for(const TraceModule *record)
{
    const Module *twin = NULL;

    for (Module *module = entry_after(NULL); module; module = entry_after(module)) {
        if (!is_same_file(&module->record, record))
            continue;
        if (!module->present)
            return module;
        twin = module; /* in another namespace */
    }
    if (modules.count == MODULES_MAX || store_header()->modules == TRACE_MAX_MODULES)
        return NULL;

    Module **block = &modules.blocks[modules.count / BLOCK_MODULES];

    if (modules.count >= BLOCK_MODULES && !*block && !(*block = system_allocate(sizeof modules.first)))
        return NULL;

    Module *module = entry_at(modules.count);

    module->index = modules.count;
    if (twin) {
        module->record = twin->record;
    } else {
        module->record = *record;
        module->record.number = ++store_header()->modules;
        module->record.path = keep_string(record->path);
        module->record.build_id = keep_string(record->build_id);
    }
    __atomic_store_n(&modules.count, modules.count + 1, __ATOMIC_RELEASE);
    return module;
}

static void record_once(const Module *module)
{
    if (module->recorded)
        return;
    store_note(&(TraceRecord){.tag = TRACE_MODULE, .module = module->record});
    for (Module *twin = entry_after(NULL); twin; twin = entry_after(twin))
        twin->recorded |= twin->record.number == module->record.number;
}

static Module *find_by_map(const struct link_map *map)
{
    const Module *module = modules_find((uintptr_t)map->l_ld);

    return module && module->loaded.bias == map->l_addr && module->loaded.dynamic == map->l_ld
               ? entry_at(module->index)
               : NULL;
}

static void mark_seen(const struct link_map *map)
{
    Module *module = find_by_map(map);

    if (module)
        module->seen = true;
}

static void add_if_new(const struct link_map *map)
{
    Loaded loaded;

    if (!map->l_ld || find_by_map(map) || !loaded_from_map(&loaded, map))
        return;

    TraceModule record = describe(&loaded, map);
    Module *module = entry_for(&record);

    if (!module) {
        store_note_problem_once(
            &modules.overflowed,
            "the program loaded more than 8,192 different libraries; the later ones have no names", "");
        return;
    }
    module->loaded = loaded;
    module->openmp = find_openmp(&loaded);
    loaded_unwind_data(&loaded, module->record.path, &module->unwind_data);
    if (!module->recorded)
        kept_files_add(&module->record);
    record_once(module);
    __atomic_store_n(&module->present, true, __ATOMIC_RELEASE);
    if (!modules.polled)
        COLLECTORS_CALL(module_loaded, module);
}

static const Namespace *next_namespace(const Namespace *space)
{
    return space->debug.r_version >= 2 ? space->next : NULL;
}

static void for_each_map(void (*visit)(const struct link_map *))
{
    for (const Namespace *space = modules.namespaces; space; space = next_namespace(space))
        for (const struct link_map *map = space->debug.r_map; map; map = map->l_next)
            visit(map);
}

/* The loader's lists must stand still. What has gone goes first: something new may have its address. */
static void scan(void)
{
    lock_acquire(&modules.lock);
    for_each_map(mark_seen);
    for (Module *module = entry_after(NULL); module; module = entry_after(module)) {
        if (module->present && !module->seen) {
            __atomic_store_n(&module->present, false, __ATOMIC_RELEASE);
            COLLECTORS_CALL_REVERSED(module_unloaded, module);
            patch_forget((const uint8_t *)module->loaded.start, module->loaded.end - module->loaded.start);
        }
        module->seen = false;
    }
    for_each_map(add_if_new);
    lock_release(&modules.lock);
}

/* ---- Following the loader ---- */

static void on_loader_event(void)
{
    bool adding = false, unloading = false;

    if (!store_is_ours())
        return;
    for (const Namespace *space = modules.namespaces; space; space = next_namespace(space)) {
        adding |= space->debug.r_state == RT_ADD;
        unloading |= space->debug.r_state == RT_DELETE;
    }
    if (!adding && !unloading)
        scan();
    __atomic_store_n(&modules.unloading, unloading, __ATOMIC_RELAXED);
    if (adding || unloading)
        return;
    COLLECTORS_CALL(modules_changed);
}

void modules_start(const char *program)
{
    /* A program that names _r_debug has a copy of it, which the loader does not keep up. */
    uint64_t original = loaded_dynamic_value(_r_debug.r_map->l_ld, DT_DEBUG);

    modules.namespaces = original ? (const Namespace *)original : (const Namespace *)&_r_debug;
    modules.program = program;
    scan();
    modules.followed = patch_replace_empty((void *)modules.namespaces->debug.r_brk, (void *)on_loader_event);
    if (!modules.followed)
        store_note_problem(
            "the dynamic loader could not be followed, so time in libraries that were opened with "
            "dlopen may have no names",
            "run outside a debugger, and where a process may change its own code");
}

void modules_after_fork(void)
{
    modules.lock = (Lock){0};
    if (!store_is_ours())
        return;
    for (Module *module = entry_after(NULL); module; module = entry_after(module)) {
        module->recorded = false;
        if (module->record.number > store_header()->modules)
            store_header()->modules = (uint32_t)module->record.number;
    }
    for (const Module *module = entry_after(NULL); module; module = entry_after(module))
        if (module->present)
            record_once(module);
}

static int scan_under_loader_lock(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)info, (void)size, (void)data;
    modules.polled = true;
    scan();
    return 1;
}

void modules_poll(void)
{
    if (modules.followed)
        return;

    __typeof__(dl_iterate_phdr) *iterate = modules_libc_function("dl_iterate_phdr").start;

    if (iterate)
        iterate(scan_under_loader_lock, NULL);
}

const char *modules_executable_path(void)
{
    return modules.count ? modules.first[0].record.path : modules.program;
}

Function modules_libc_function(const char *name)
{
    Function function = {0};

    /* Until glibc 2.34 the thread functions had a library of their own, and stubs in libc. */
    static const char *const libraries[] = {"libpthread.so.0", "libc.so.6"};

    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        for (const Module *module = entry_after(NULL); module && !function.start;
             module = entry_after(module))
            if (module->present && strcmp(text_after_last(module->record.path, '/'), libraries[i]) == 0)
                function = loaded_function(&module->loaded, name);
    return function;
}
