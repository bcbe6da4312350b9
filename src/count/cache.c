/* A file in the cache appears whole, by rename, and never changes. Its time of modification is that of its
 * last use. */
#include "count/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/cache_directory.h"
#include "base/own_program.h"
#include "binary/elf/image.h"
#include "migrate/plan.h"

enum { SMALL_FILE = 256 << 10 };
static const int64_t CACHE_LIMIT = INT64_C(1) << 30;

/* ---- Names ---- */

/* A build-id outlives strip and patchelf, which change the plan. They also change the program headers, at the
 * file's start, or the section headers, at its end. A small file is cheap to read whole, which also notices a
 * build-id that the linker was told to keep. */
static bool digest_file(GChecksum *digest, const char *path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    const size_t size = file ? g_mapped_file_get_length(file) : 0, edge = MIN(size, PLAN_PAGE);

    if (!size) {
        g_set_error(error, PLANNER_ERROR, PLAN_REFUSED, "its file cannot be read");
        return false;
    }
    elf_version(EV_CURRENT);

    char *bytes = g_mapped_file_get_contents(file);
    Elf *elf = elf_memory(bytes, size);
    g_autofree char *build_id = elf ? image_read_build_id(elf) : NULL;
    const uint64_t traits[] = {size, plan_checksum(bytes, build_id && size > SMALL_FILE ? edge : size),
                               plan_checksum(bytes + size - edge, edge)};

    elf_end(elf);
    g_checksum_update(digest, (const guchar *)traits, sizeof traits);
    g_checksum_update(digest, (const guchar *)(build_id ? build_id : ""), -1);
    return true;
}

/* Our own file is part of the version, so that nobody who works on the planner meets its earlier plans. */
static GChecksum *digest_of_planner(void)
{
    static GChecksum *planner;

    if (g_once_init_enter(&planner)) {
        GChecksum *digest = g_checksum_new(G_CHECKSUM_SHA1);

        g_checksum_update(digest, (const guchar *)&(uint32_t){PLAN_VERSION}, sizeof(uint32_t));
        digest_file(digest, own_program_file(), NULL);
        g_once_init_leave(&planner, digest);
    }
    return g_checksum_copy(planner);
}

bool plan_name(const char *path, PlanName *name, GError **error)
{
    g_autoptr(GChecksum) digest = digest_of_planner();

    if (!digest_file(digest, path, error))
        return false;
    g_strlcpy(name->text, g_checksum_get_string(digest), sizeof name->text);
    return true;
}

/* ---- Plans in files ---- */

static const PlanHeader *map(int descriptor)
{
    struct stat status;

    if (fstat(descriptor, &status))
        return NULL;

    PlanHeader *header = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);

    if (header == MAP_FAILED)
        return NULL;
    if (plan_is_well_formed(header, (size_t)status.st_size))
        return header;
    munmap(header, (size_t)status.st_size);
    return NULL;
}

/* Takes DESCRIPTOR over. */
static Plan *plan_new(int descriptor)
{
    const Plan plan = {descriptor, map(descriptor)};

    if (plan.header)
        return g_memdup2(&plan, sizeof plan);
    close(descriptor);
    return NULL;
}

void plan_free(Plan *plan)
{
    if (plan) {
        munmap((void *)plan->header, plan->header->size);
        close(plan->descriptor);
    }
    g_free(plan);
}

static Plan *copy_to_memory(const char *bytes, size_t size)
{
    const int descriptor = memfd_create("hotloop-plan", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (descriptor < 0)
        return NULL;
    for (ssize_t written; size && (written = write(descriptor, bytes, size)) > 0; size -= (size_t)written)
        bytes += written;
    fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
    return plan_new(descriptor);
}

/* On a network file system, another host's eviction would take the pages from under the program. */
static bool can_run_from(int descriptor)
{
    struct statfs system;

    if (fstatfs(descriptor, &system) || (system.f_flags & ST_NOEXEC))
        return false;
    switch (system.f_type) {
    case EXT4_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
    case BTRFS_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
        return true;
    default:
        return false;
    }
}

/* A BLAS's plan has tens of megabytes, of which this process reads few again. */
static void release_pages(const void *bytes, size_t size)
{
    const size_t offset = (uintptr_t)bytes % PLAN_PAGE;

    madvise((char *)bytes - offset, offset + size, MADV_DONTNEED);
}

static Plan *load(const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;

    if (descriptor < 0)
        return NULL;
    if (fstat(descriptor, &status) || status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH))) {
        close(descriptor);
        return NULL;
    }

    g_autoptr(Plan) plan = plan_new(descriptor);

    if (!plan || plan_checksum_of(plan->header, release_pages) != plan->header->checksum)
        return NULL;
    futimens(descriptor, NULL);
    return can_run_from(descriptor) ? g_steal_pointer(&plan)
                                    : copy_to_memory((const char *)plan->header, plan->header->size);
}

/* NULL without a cache. */
static char *path_in_cache(const PlanName *name)
{
    g_autofree char *folder = cache_directory(PLAN_CACHE_FOLDER);

    return folder ? g_build_filename(folder, name->text, NULL) : NULL;
}

static Plan *store(const char *path, const char *bytes, size_t size)
{
    /* GLib would give the new file the mode of one that it replaces. */
    unlink(path);
    return g_file_set_contents_full(path, bytes, (gssize)size,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0400,
                                    NULL)
               ? load(path)
               : NULL;
}

bool plan_peek(const char *path, PlanHeader *header)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    const bool is_read = file >= 0 && read(file, header, sizeof *header) == sizeof *header;

    if (file >= 0)
        close(file);
    return is_read && memcmp(header->magic, PLAN_MAGIC, sizeof header->magic) == 0;
}

static bool is_irreplaceable(const char *path)
{
    PlanHeader header;

    return plan_peek(path, &header) && migrate_needs_plan(&header);
}

void plan_cache_trim(void)
{
    g_autofree char *folder = cache_directory(PLAN_CACHE_FOLDER);

    if (folder)
        cache_trim(folder, CACHE_LIMIT, is_irreplaceable);
}

/* ---- Finding and making ---- */

Plan *plan_find(const PlanName *name)
{
    g_autofree char *path = path_in_cache(name);

    return path ? load(path) : NULL;
}

/* STORED may be NULL. */
static Plan *make(const char *path, const char *stored, GError **error)
{
    g_autoptr(GBytes) made = planner_plan(path, error);
    size_t size;

    if (!made)
        return NULL;

    const char *bytes = g_bytes_get_data(made, &size);
    Plan *plan = stored ? store(stored, bytes, size) : NULL;

    if (!plan)
        plan = copy_to_memory(bytes, size);
    if (!plan)
        g_set_error(error, PLANNER_ERROR, PLAN_REFUSED, "there is no room for its plan");
    return plan;
}

/* Waits for whoever else plans the file at PATH, but only several times as long as that should take: they may
 * be stopped. The lock saves work, and nothing depends on it. Returns a descriptor, or -1. */
static int take_turn(const char *lock_path, const char *path)
{
    enum { PATIENCE_US = 3000000, PATIENCE_US_PER_BYTE = 1, MOST_PATIENCE_US = 60000000, GLANCE_US = 5000 };
    const int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    struct stat file = {0};

    stat(path, &file);

    const int64_t deadline =
        g_get_monotonic_time() + MIN(PATIENCE_US + file.st_size * PATIENCE_US_PER_BYTE, MOST_PATIENCE_US);

    while (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK &&
           g_get_monotonic_time() < deadline)
        g_usleep(GLANCE_US);
    return lock;
}

static Plan *make_once(const char *path, const char *stored, GError **error)
{
    g_autofree char *lock_path = g_strconcat(stored, ".lock", NULL);
    const int lock = take_turn(lock_path, path);
    Plan *plan = load(stored);

    if (!plan)
        plan = make(path, stored, error);
    if (lock >= 0) {
        unlink(lock_path);
        close(lock);
    }
    return plan;
}

Plan *plan_obtain(const char *path, GError **error)
{
    PlanName name;

    if (!plan_name(path, &name, error))
        return NULL;

    g_autofree char *stored = path_in_cache(&name);

    return stored ? load(stored) ?: make_once(path, stored, error) : make(path, NULL, error);
}
