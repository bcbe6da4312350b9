/* Looks through launchers for the application, and into its file for what stops a preload. */
#include "record/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "arch/host.h"
#include "format/loader.h"

enum { MOST_SCRIPTS = 5, SCRIPT_LINE_SIZE = 256 }; /* as in the kernel */

/* Programs that run the rest of their command line: as the ranks of a job, or once. */
static const char *const launchers[] = {
    "mpirun",  "mpirun.*", "mpirun-*", "mpirun_rsh", "mpiexec", "mpiexec.*", "mpiexec-*", "mpiexec_mpt",
    "orterun", "prterun",  "oshrun",   "srun",       "aprun",   "jsrun",     "ibrun",
};
static const char *const wrappers[] = {
    "env",     "time",    "timeout", "nice",    "ionice",  "nohup",      "setsid",     "stdbuf",
    "numactl", "taskset", "chrt",    "setarch", "prlimit", "hwloc-bind", "likwid-pin",
};

/* Their options whose value is a word that could be a program's name too, as in `--map-by node`. */
static const char *const options_with_word[] = {
    "-*-by", "-*-to", "-*host", "-*hosts",    "-H",          "-w",        "-*mca",
    "-x",    "-J",    "-A",     "--job-name", "--partition", "-launcher", "-bootstrap",
};

static bool matches_any(const char *text, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (g_pattern_match_simple(patterns[i], text))
            return true;
    return false;
}

static bool is_launcher(const char *word)
{
    g_autofree char *name = g_path_get_basename(word);

    return matches_any(name, launchers, G_N_ELEMENTS(launchers));
}

static bool runs_another(const char *word)
{
    g_autofree char *name = g_path_get_basename(word);

    return is_launcher(word) || matches_any(name, wrappers, G_N_ELEMENTS(wrappers));
}

static bool is_program(const char *word)
{
    g_autofree char *path = g_find_program_in_path(word);

    return path != NULL;
}

const char *program_find_application(char *const *command)
{
    if (!runs_another(command[0]))
        return command[0];
    for (char *const *word = command + 1; *word; word++)
        if (!matches_any(word[-1], options_with_word, G_N_ELEMENTS(options_with_word)) &&
            !runs_another(*word) && is_program(*word))
            return *word;
    return command[0];
}

bool program_launches(char *const *command)
{
    const char *application = program_find_application(command);

    for (char *const *word = command; *word; word++)
        if (is_launcher(*word) || *word == application)
            return is_launcher(*word);
    return false;
}

typedef struct {
    const char *reason, *remedy; /* why neither engine can sample it */
    bool needs_outside;          /* it cannot take the agent, but perf_event can sample it */
    bool is_foreign;             /* its loader would complain of the agent, or die of it */
} Eligibility;

/* The path in PT_INTERP, or NULL. */
static char *read_interpreter(Elf *elf)
{
    GElf_Phdr header;

    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        const Elf_Data *path =
            header.p_type == PT_INTERP
                ? elf_getdata_rawchunk(elf, (int64_t)header.p_offset, header.p_filesz, ELF_T_BYTE)
                : NULL;

        if (path)
            return g_strndup(path->d_buf, path->d_size);
    }
    return NULL;
}

/* The loader has no interpreter either, but preloads into the program that it is given. */
static bool is_loader(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);

    return g_pattern_match_simple("ld*.so*", name);
}

/* Root gains nothing by a file's capabilities, and a user nothing by a set-uid file of their own. */
bool program_gains_privileges(int file)
{
    struct stat status;

    return fstat(file, &status) == 0 &&
           ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
            (status.st_mode & S_ISGID && status.st_gid != getgid()) ||
            (getuid() != 0 && fgetxattr(file, "security.capability", NULL, 0) > 0));
}

static Eligibility eligibility_of_elf(const char *path, int file, Elf *elf)
{
    GElf_Ehdr header;

    if (!gelf_getehdr(elf, &header))
        return (Eligibility){0};
    if (header.e_machine != HOST_ELF_MACHINE || gelf_getclass(elf) != ELFCLASS64)
        return (Eligibility){"not an " HOST_NAME " program", HOST_REMEDY, .is_foreign = true};
    if (program_gains_privileges(file))
        return (Eligibility){"set-uid or otherwise privileged", "profile a plain copy of it, made with cp"};

    g_autofree char *interpreter = read_interpreter(elf);
    const char *loader = interpreter ? interpreter : is_loader(path) ? path : NULL;
    const bool is_foreign = loader && !loader_is_glibc(loader);

    return (Eligibility){.needs_outside = !loader || is_foreign, .is_foreign = is_foreign};
}

/* A script has its interpreter's, through SCRIPTS others at most. */
static Eligibility eligibility_of_file(const char *path, int scripts)
{
    const int file = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    char start[SCRIPT_LINE_SIZE + 1] = "";

    if (file < 0)
        return (Eligibility){0};
    if (pread(file, start, SCRIPT_LINE_SIZE, 0) > 0 && g_str_has_prefix(start, "#!") && scripts > 0) {
        char *interpreter = start + 2 + strspn(start + 2, " \t");

        close(file);
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        return eligibility_of_file(interpreter, scripts - 1);
    }
    elf_version(EV_CURRENT);

    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    const Eligibility eligibility = eligibility_of_elf(path, file, elf);

    elf_end(elf);
    close(file);
    return eligibility;
}

static Eligibility find_eligibility(const char *word)
{
    g_autofree char *path = g_find_program_in_path(word);

    return eligibility_of_file(path, MOST_SCRIPTS);
}

bool program_check_preload(const char *word, Manifest *manifest)
{
    const Eligibility eligibility = find_eligibility(word);

    if (eligibility.reason)
        manifest_warn(manifest, "not-sampled", eligibility.remedy, "%s is %s, which hotloop cannot sample",
                      word, eligibility.reason);
    return eligibility.needs_outside;
}

bool program_is_foreign(const char *word)
{
    return find_eligibility(word).is_foreign;
}
