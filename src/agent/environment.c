/* Variables in, and variables out.
 *
 * `env -i`, and any launcher that builds an environment of its own, drops the variables that load and
 * direct the agent. They are then appended at exec, where the loader heeds the last LD_PRELOAD, and the next
 * agent takes them off again before the program can look. */
#include "agent/environment.h"

#include <alloca.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/modules.h"
#include "agent/system.h"
#include "format/launcher.h"
#include "format/plan.h"
#include "format/scope.h"

#define PRELOAD_PREFIX "LD_PRELOAD="
#define HIDDEN_PREFIX TRACE_DIRECTORY_VARIABLE "_HIDDEN="
#define PLANNER_PREFIX PLAN_SOCKET_VARIABLE "_HIDDEN="
#define SETTINGS_PREFIX TRACE_SETTINGS_VARIABLE "_HIDDEN="

/* The new environment is built on the stack, of which a child of posix_spawn has some 32 kB. */
enum { MAX_ADDED_BYTES = 20 * 1024, PROGRAM_START_SIZE = 1024 };

/* What exec adds: the entries of the planner, LD_PRELOAD, the directory and the settings, in that order. */
enum { ADDED_ENTRIES = 4, SETTINGS_SIZE = 1024 };

/* Copies: programs overwrite their environment to change their title. */
static char hidden_entry[sizeof HIDDEN_PREFIX + PATH_MAX], planner_entry[sizeof PLANNER_PREFIX + PATH_MAX];
static char settings_entry[sizeof SETTINGS_PREFIX + SETTINGS_SIZE];

static size_t count_entries(char *const *environment)
{
    size_t count = 0;

    while (environment && environment[count])
        count++;
    return count;
}

/* The last value of the variable NAME, or NULL. */
static const char *value_of(char *const *environment, const char *name)
{
    const char *value = NULL;

    for (; environment && *environment; environment++) {
        const char *rest = text_after(*environment, name);

        if (rest && *rest == '=')
            value = rest + 1;
    }
    return value;
}

static void set_entry(char *entry, size_t size, const char *prefix, const char *value)
{
    Text text = text_over(entry, size);

    text_add(&text, prefix);
    text_add(&text, value ? value : "");
}

const char *environment_start(char **environment)
{
    const size_t count = count_entries(environment);
    char **added = count >= ADDED_ENTRIES ? environment + count - ADDED_ENTRIES : NULL;
    const char *planner = added ? text_after(added[0], PLANNER_PREFIX) : NULL;
    const char *directory = planner ? text_after(added[2], HIDDEN_PREFIX) : NULL;
    const char *settings = directory ? text_after(added[3], SETTINGS_PREFIX) : NULL;

    if (settings && text_after(added[1], PRELOAD_PREFIX)) {
        added[0] = added[1] = added[2] = added[3] = NULL;
    } else {
        directory = value_of(environment, TRACE_DIRECTORY_VARIABLE);
        planner = value_of(environment, PLAN_SOCKET_VARIABLE);
        settings = value_of(environment, TRACE_SETTINGS_VARIABLE);
    }
    if (!directory || directory[0] != '/')
        return NULL;
    set_entry(hidden_entry, sizeof hidden_entry, HIDDEN_PREFIX, directory);
    set_entry(planner_entry, sizeof planner_entry, PLANNER_PREFIX, planner);
    set_entry(settings_entry, sizeof settings_entry, SETTINGS_PREFIX, settings);
    return text_after(hidden_entry, HIDDEN_PREFIX);
}

uint64_t environment_setting(const char *name)
{
    for (const char *word = settings_entry; (word = text_find(word, ","));) {
        const char *rest = text_after(word, name);

        if (rest && *rest == '=')
            return text_number(rest + 1);
    }
    return 0;
}

const char *environment_planner(void)
{
    const char *path = text_after(planner_entry, PLANNER_PREFIX);

    return path && path[0] == '/' ? path : NULL;
}

bool environment_leaves_out(char *const *environment)
{
    TraceImage image;

    launcher_find_rank(environment, &image);
    return *image.rank_variable &&
           !ranks_include(text_find(settings_entry, "," SCOPE_SETTING_RANKS "="), image.rank);
}

/* AddressSanitizer refuses to start unless it is the first library, though the agent replaces nothing that it
 * needs. This holds where ASAN_OPTIONS has been dropped; a program's own definition comes before it. */
INTERPOSED const char *asan_default_options(void) __asm__("__asan_default_options");

const char *asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

/* A static program would keep the added variables in view, and another loader would complain of the agent. */
__attribute__((noinline)) static bool can_take_agent(const char *path)
{
    union {
        char bytes[PROGRAM_START_SIZE];
        Elf64_Ehdr header;
    } start = {0};
    struct stat status = {0};

    if (KERNEL(newfstatat, AT_FDCWD, path, &status, 0) != 0 || !S_ISREG(status.st_mode) ||
        status.st_mode & (S_ISUID | S_ISGID))
        return false;

    size_t size = system_read_file(path, start.bytes, sizeof start.bytes);

    if (text_after(start.bytes, "#!"))
        return true;
    if (!text_after(start.bytes, ELFMAG) || start.header.e_ident[EI_CLASS] != ELFCLASS64 ||
        start.header.e_machine != KERNEL_ELF_MACHINE)
        return false;

    /* Linkers put the interpreter's path right after the program headers. */
    for (size_t i = 0; i < size; i++)
        if (text_after(start.bytes + i, KERNEL_GLIBC_LOADER))
            return true;
    return false;
}

/* The path of the agent, if CALL needs it added and that is harmless; else NULL. */
static const char *agent_to_add(const ExecCall *call, const char *preload)
{
    const Module *agent = modules_find((uintptr_t)hidden_entry);

    if (!agent || call->directory != AT_FDCWD)
        return NULL;

    const char *path = agent->record.path;

    if (preload && text_find(preload, text_after_last(path, '/')) &&
        value_of(call->environment, TRACE_DIRECTORY_VARIABLE))
        return NULL;
    return KERNEL(faccessat, AT_FDCWD, path, R_OK) == 0 && can_take_agent(call->path) ? path : NULL;
}

static long exec_with(const ExecCall *call, char *const *environment)
{
    if (call->directory == AT_FDCWD && !call->flags)
        return KERNEL(execve, call->path, call->arguments, environment);
    return KERNEL(execveat, call->directory, call->path, call->arguments, environment, call->flags);
}

long environment_exec(const ExecCall *call)
{
    const char *preload = value_of(call->environment, "LD_PRELOAD");
    const char *agent = agent_to_add(call, preload);

    if (!agent)
        return exec_with(call, call->environment);

    size_t count = count_entries(call->environment), list_size = (count + ADDED_ENTRIES + 1) * sizeof(char *);
    size_t entry_size = sizeof PRELOAD_PREFIX + strlen(agent) + 1 + (preload ? strlen(preload) : 0);

    if (list_size + entry_size > MAX_ADDED_BYTES)
        return exec_with(call, call->environment);

    char **environment = alloca(list_size), *entry = alloca(entry_size);
    Text text = text_over(entry, entry_size);

    text_add(&text, PRELOAD_PREFIX);
    text_add(&text, agent);
    text_add(&text, preload ? ":" : "");
    text_add(&text, preload ? preload : "");
    for (size_t i = 0; i < count; i++)
        environment[i] = call->environment[i];
    environment[count++] = planner_entry;
    environment[count++] = entry;
    environment[count++] = hidden_entry;
    environment[count++] = settings_entry;
    environment[count] = NULL;
    return exec_with(call, environment);
}
