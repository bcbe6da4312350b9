/* Debuggers are known by name. LeakSanitizer, which AddressSanitizer includes, is known by its run-time
 * library: at exit it attaches to its own process, and fails the program if it cannot. */
#include "record/build/untraceable.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/program.h"

static const char *const tracers[] = {
    "strace", "ltrace", "gdb", "gdb-*", "*-gdb", "gdbserver", "rocgdb*", "lldb*", "rr", "proot", "eu-stack",
};

static const char *const leak_checkers[] = {"libasan.so", "liblsan.so", "libhwasan.so", "libclang_rt.asan"};

struct Examiner {
    GHashTable *verdicts; /* by the identity of a file */
    GString *environment;
};

Examiner *examiner_new(void)
{
    Examiner *examiner = g_new(Examiner, 1);

    examiner->verdicts =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    examiner->environment = g_string_new(NULL);
    elf_version(EV_CURRENT);
    return examiner;
}

void examiner_free(Examiner *examiner)
{
    g_hash_table_unref(examiner->verdicts);
    g_string_free(examiner->environment, true);
    g_free(examiner);
}

static bool names_leak_checker(const char *text)
{
    for (size_t i = 0; text && i < G_N_ELEMENTS(leak_checkers); i++)
        if (strstr(text, leak_checkers[i]))
            return true;
    return false;
}

static bool needs_leak_checker(Elf *elf, Elf_Scn *dynamic, size_t strings)
{
    Elf_Data *data = elf_getdata(dynamic, NULL);
    GElf_Dyn entry;

    for (int i = 0; gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_NEEDED && names_leak_checker(elf_strptr(elf, strings, entry.d_un.d_val)))
            return true;
    return false;
}

static bool holds_text(Elf_Scn *section, const char *text)
{
    const Elf_Data *data = elf_rawdata(section, NULL);

    return data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text));
}

/* Linked statically and stripped, it still has its messages. Few other programs have a .preinit_array, so few
 * are searched. */
static bool has_leak_checker(Elf *elf)
{
    Elf_Scn *constants = NULL;
    bool starts_early = false;
    GElf_Shdr header;
    size_t names;

    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type == SHT_DYNAMIC && needs_leak_checker(elf, section, header.sh_link))
            return true;
        if (g_strcmp0(elf_strptr(elf, names, header.sh_name), ".rodata") == 0)
            constants = section;
        starts_early |= header.sh_type == SHT_PREINIT_ARRAY;
    }
    return starts_early && holds_text(constants, "LeakSanitizer");
}

static Traceability judge_file(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return TRACEABLE;

    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    Traceability verdict = program_gains_privileges(file) ? UNTRACEABLE_PRIVILEGED
                           : has_leak_checker(elf)        ? UNTRACEABLE_TRACER
                                                          : TRACEABLE;

    elf_end(elf);
    close(file);
    return verdict;
}

static Traceability judge_file_once(Examiner *examiner, const char *path)
{
    struct stat file;
    void *verdict;

    if (stat(path, &file) != 0)
        return TRACEABLE;

    const uint64_t identity[] = {file.st_dev,  file.st_ino,         file.st_mode,
                                 file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
    g_autoptr(GBytes) key = g_bytes_new(identity, sizeof identity);

    if (!g_hash_table_lookup_extended(examiner->verdicts, key, NULL, &verdict)) {
        verdict = GINT_TO_POINTER(judge_file(path));
        g_hash_table_insert(examiner->verdicts, g_bytes_ref(key), verdict);
    }
    return GPOINTER_TO_INT(verdict);
}

static bool is_tracer(const char *executable, const GString *arguments)
{
    g_autofree char *name = g_path_get_basename(executable);
    size_t second = strlen(arguments->str) + 1;

    for (size_t i = 0; i < G_N_ELEMENTS(tracers); i++)
        if (g_pattern_match_simple(tracers[i], name))
            return true;
    return strcmp(name, "hotloop") == 0 && second < arguments->len &&
           strcmp(arguments->str + second, "build") == 0;
}

static bool preloads_leak_checker(GString *environment, pid_t pid)
{
    procfs_read(pid, "environ", environment);
    for (const char *entry = environment->str; entry < environment->str + environment->len;
         entry += strlen(entry) + 1)
        if (g_str_has_prefix(entry, "LD_PRELOAD=") && names_leak_checker(entry))
            return true;
    return false;
}

Traceability examiner_judge(Examiner *examiner, pid_t pid, const char *executable, const GString *arguments)
{
    Traceability verdict = judge_file_once(examiner, procfs_path(pid, "exe").text);

    if (verdict == TRACEABLE &&
        (is_tracer(executable, arguments) || preloads_leak_checker(examiner->environment, pid)))
        return UNTRACEABLE_TRACER;
    return verdict;
}
