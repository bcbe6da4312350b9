/* A tool is known by the name of its executable file, behind all links. A test may well be called `test` or
 * `sort`, so a utility must also lie in a directory of the system.
 *
 * Even a compiler may have been built with LeakSanitizer, which AddressSanitizer includes. At exit that
 * attaches to its own process, and fails the program if it cannot. */
#include "record/builds/classifier.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "record/program.h"

#define TRACER_FIELD "TracerPid"
#define TARGET "[\\w.]+-(\\w+-)?(linux|none|elf|w64|unknown)-(\\w+-)?"
#define VERSION "([-.]?[0-9][0-9.]*)?(-posix|-win32)?"

static const char build_tools[] =
    "/(g?make|bmake|remake|ninja|ninja-build|samu|cmake|cargo|rustup|s?ccache|distcc|icecc|bin/go|pkg/tool/"
    "\\w+/\\w+|"
    "(" TARGET "|llvm-)?(gcc-)?"
    "(cc|c\\+\\+|gcc|g\\+\\+|gfortran|gdc|gccgo|cc1|cc1plus|cc1obj|f951|d21|go1|lto1|lto-wrapper|collect2|"
    "cpp|"
    "(amd|arm)?(clang|clang\\+\\+|flang|flang-new)|clang-(scan-deps|offload-bundler|linker-wrapper)|amdllvm|"
    "hipcc|nvcc|cicc|ptxas|nvlink|fatbinary|cudafe\\+\\+|nvc|nvc\\+\\+|nvfortran|icc|icpc|icx|icpx|ifort|ifx|"
    "opal_wrapper|rustc|as|nasm|yasm|ld|ld\\.bfd|ld\\.gold|lld|mold|ar|ranlib|nm|strip|objcopy|objdump)"
    ")" VERSION "$";

/* Not sleep, which is what tests start in order to attach to something. */
static const char utilities[] =
    "/(sh|bash|dash|ksh|ksh93|mksh|zsh|tcsh)$|"
    "^(/usr)?/bin/"
    "(busybox|env|nice|time|timeout|xargs|true|false|test|\\[|echo|printf|expr|basename|dirname|pwd|"
    "uname|date|rm|rmdir|mkdir|mktemp|touch|chmod|cp|mv|ln|install|ls|cmp|"
    "cat|grep|sed|[gm]?awk|head|tail|cut|sort|uniq|tr|wc|diff|find|readlink|m4|bison|flex)$";

static const char *const leak_checkers[] = {"libasan.so", "liblsan.so", "libhwasan.so", "libclang_rt.asan"};

struct Classifier {
    GRegex *build_tools, *utilities;
    GHashTable *verdicts; /* by the identity of a file */
    GString *environment;
};

Classifier *classifier_new(void)
{
    Classifier *classifier = g_new(Classifier, 1);

    classifier->build_tools = g_regex_new(build_tools, G_REGEX_RAW, 0, NULL);
    classifier->utilities = g_regex_new(utilities, G_REGEX_RAW, 0, NULL);
    classifier->verdicts =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    classifier->environment = g_string_new(NULL);
    elf_version(EV_CURRENT);
    return classifier;
}

void classifier_free(Classifier *classifier)
{
    g_regex_unref(classifier->build_tools);
    g_regex_unref(classifier->utilities);
    g_hash_table_unref(classifier->verdicts);
    g_string_free(classifier->environment, true);
    g_free(classifier);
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

static ProgramKind judge_name(const Classifier *classifier, const char *link)
{
    g_autofree char *path = g_file_read_link(link, NULL);

    if (path && g_regex_match(classifier->build_tools, path, 0, NULL))
        return PROGRAM_BUILD_TOOL;
    return path && g_regex_match(classifier->utilities, path, 0, NULL) ? PROGRAM_UTILITY : PROGRAM_UNKNOWN;
}

static ProgramKind judge_file(const Classifier *classifier, const char *link)
{
    int file = open(link, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return PROGRAM_UNKNOWN;

    ProgramKind kind = program_gains_privileges(file) ? PROGRAM_PRIVILEGED : judge_name(classifier, link);

    if (kind == PROGRAM_BUILD_TOOL || kind == PROGRAM_UTILITY) {
        Elf *elf = elf_begin(file, ELF_C_READ, NULL);

        if (has_leak_checker(elf))
            kind = PROGRAM_UNKNOWN;
        elf_end(elf);
    }
    close(file);
    return kind;
}

static ProgramKind judge_file_once(Classifier *classifier, const char *link)
{
    struct stat file;
    void *kind;

    /* A program that we may not read hides even its file, and sudo often is one. */
    if (stat(link, &file) != 0)
        return PROGRAM_PRIVILEGED;

    const uint64_t identity[] = {file.st_dev,  file.st_ino,         file.st_mode,
                                 file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
    g_autoptr(GBytes) key = g_bytes_new(identity, sizeof identity);

    if (!g_hash_table_lookup_extended(classifier->verdicts, key, NULL, &kind)) {
        kind = GINT_TO_POINTER(judge_file(classifier, link));
        g_hash_table_insert(classifier->verdicts, g_bytes_ref(key), kind);
    }
    return GPOINTER_TO_INT(kind);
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

static bool mentions(const GString *arguments, const char *text)
{
    return memmem(arguments->str, arguments->len, text, strlen(text));
}

/* A shell can read its own status without starting anything. */
static bool script_asks_for_tracer(pid_t pid, const GString *arguments)
{
    const char *end = arguments->str + arguments->len, *script = arguments->str;
    char text[1 << 14];
    struct stat status;

    do
        script += strlen(script) + 1;
    while (script < end && *script == '-' && strcmp(script, "-c") != 0);
    if (script >= end || *script == '-')
        return false;

    g_autofree char *path =
        g_build_filename(procfs_path(pid, *script == '/' ? "root" : "cwd").text, script, NULL);

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           memmem(text, files_read_at(path, 0, text, sizeof text), TRACER_FIELD, strlen(TRACER_FIELD));
}

static bool asks_for_tracer(pid_t pid, const GString *arguments)
{
    return mentions(arguments, TRACER_FIELD) ||
           (g_str_has_suffix(arguments->str, "sh") ? script_asks_for_tracer(pid, arguments)
                                                   : mentions(arguments, "/proc/"));
}

/* Its other commands may trace or attach, as any test may. */
static bool is_our_launcher(const GString *arguments)
{
    const size_t second = strlen(arguments->str) + 1;

    return g_str_has_suffix(arguments->str, "hotloop") && second < arguments->len &&
           g_str_equal(arguments->str + second, "launch");
}

ProgramKind classifier_classify(Classifier *classifier, pid_t pid, const GString *arguments)
{
    ProgramKind kind = judge_file_once(classifier, procfs_path(pid, "exe").text);

    if (kind == PROGRAM_UNKNOWN && is_our_launcher(arguments))
        kind = PROGRAM_BUILD_TOOL;
    if (kind == PROGRAM_UNKNOWN || kind == PROGRAM_PRIVILEGED)
        return kind;
    if (kind == PROGRAM_UTILITY && asks_for_tracer(pid, arguments))
        return PROGRAM_UNKNOWN;
    return preloads_leak_checker(classifier->environment, pid) ? PROGRAM_UNKNOWN : kind;
}

pid_t classifier_named_process(const char *previous, const char *word)
{
    const char *path = strstr(word, "/proc/");

    if (path)
        return (pid_t)strtol(path + strlen("/proc/"), NULL, 10);
    if (g_str_has_prefix(word, "--pid=") || g_str_has_prefix(word, "--attach="))
        return (pid_t)strtol(strchr(word, '=') + 1, NULL, 10);
    return g_str_equal(previous, "-p") || g_str_equal(previous, "--pid") ? (pid_t)strtol(word, NULL, 10) : 0;
}
