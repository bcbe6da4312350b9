/* Each family of tools has a reader, which goes through the words once. The value of an option is never taken
 * for a source, and only that of -o for an output. */
#include "analyze/builds/command_line.h"

#include <string.h>

#include "analyze/builds/tools.h"
#include "base/quote.h"

typedef const char *const *Words;

typedef struct {
    JobKind kind;
    const char *output, *source;
    char *implied_output; /* which no word spells out */
} Reading;

static void reading_clear(Reading *reading)
{
    g_free(reading->implied_output);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

/* Comparing the second letters first spares most calls: every option has a dash for its first. */
static bool is_among(const char *word, Words list)
{
    for (; *word && *list; list++)
        if (word[1] == (*list)[1] && g_str_equal(word, *list))
            return true;
    return false;
}

#define IS_ONE_OF(word, ...)                                   \
    ({                                                         \
        static const char *const list[] = {__VA_ARGS__, NULL}; \
        is_among(word, list);                                  \
    })

static bool is_source(const char *path)
{
    const char *dot = strrchr(path, '.');

    return dot && IS_ONE_OF(dot, ".c", ".cpp", ".cc", ".cxx", ".c++", ".cp", ".C", ".CPP", ".cppm", ".ccm",
                            ".cxxm", ".c++m", ".mpp", ".ixx", ".i", ".ii", ".cu", ".hip", ".cl", ".m", ".mm",
                            ".s", ".S", ".sx", ".asm", ".f", ".F", ".for", ".FOR", ".ftn", ".fpp", ".f77",
                            ".f90", ".F90", ".f95", ".F95", ".f03", ".F03", ".f08", ".F08", ".cuf", ".CUF",
                            ".h", ".hh", ".hpp", ".hxx", ".d", ".go", ".ll");
}

/* Whether the next word belongs to this option of a compiler driver, an assembler or a linker. */
static bool takes_value(const char *option)
{
    if (!option[1] || !option[2])
        return option[1] && strchr("IDULlxBTJuze", option[1]);
    if (option[1] == 'X')
        return !strchr(option, '=');
    return IS_ONE_OF(option, "-MF", "-MT", "-MQ", "-MJ", "-include", "-include-pch", "-imacros", "-isystem",
                     "-iquote", "-idirafter", "-isysroot", "-iprefix", "-imultilib", "--sysroot", "-target",
                     "-arch", "-mllvm", "--param", "-dumpbase", "-dumpbase-ext", "-dumpdir", "-aux-info",
                     "-main-file-name", "-dependency-file", "-module", "-module-dir", "-ccbin", "-gencode",
                     "--generate-code", "--compiler-options", "--include-path", "--pre-include",
                     "--options-file", "-odir", "-rpath", "-soname", "-plugin", "-dynamic-linker",
                     "-version-info");
}

/* The output that the option at WORD names, or NULL. */
static const char *output_option(Words word)
{
    if (IS_ONE_OF(*word, "-o", "--output", "--output-file"))
        return word[1];
    if (g_str_has_prefix(*word, "--output=") || g_str_has_prefix(*word, "--output-file="))
        return strchr(*word, '=') + 1;

    /* -oa.o, but not -openmp. */
    return (*word)[1] == 'o' && strpbrk(*word, "./") && !strchr(*word, '=') ? *word + 2 : NULL;
}

static char *with_suffix(const char *source, const char *suffix)
{
    const char *name = basename(source), *dot = strrchr(name, '.');

    return g_strdup_printf("%.*s%s", (int)(dot ? (size_t)(dot - name) : strlen(name)), name, suffix);
}

/* A driver that compiles a source and links it too counts as a compile, since that is what takes the time. */
static Reading read_toolchain(Words words, ToolClass class)
{
    Reading reading = {0};
    const char *suffix = class == TOOL_ASSEMBLER ? ".o" : NULL, *operand = NULL;
    bool only_preprocesses = false;

    for (Words word = words + 1; *word; word++) {
        const char *output;

        if (**word != '-' || !(*word)[1]) {
            operand = *word;
            if (!reading.source && class != TOOL_LINKER && is_source(*word))
                reading.source = *word;
        } else if ((output = output_option(word))) {
            reading.output = output;
            word += output == word[1];
        } else if (takes_value(*word)) {
            word += word[1] != NULL;
        } else if (class == TOOL_DRIVER) {
            if (IS_ONE_OF(*word, "-c", "-S", "-dc", "--compile", "--device-c", "--precompile"))
                suffix = (*word)[1] == 'S' ? ".s" : ".o";
            only_preprocesses |= IS_ONE_OF(*word, "-E", "-M", "-MM");
        }
    }
    if (!reading.source && suffix && operand && !strchr("-@", *operand))
        reading.source = operand;
    if (only_preprocesses || (!operand && !reading.output))
        return reading;
    reading.kind = suffix || reading.source ? JOB_COMPILE : JOB_LINK;
    if (!reading.output && (reading.source || !suffix))
        reading.implied_output = suffix ? with_suffix(reading.source, suffix) : g_strdup("a.out");
    return reading;
}

static Reading read_rustc(Words words)
{
    Reading reading = {0};
    const char *crate = NULL, *type = "bin", *folder = ".", *extra = "";

    for (Words word = words + 1; *word; word++) {
        if (**word != '-' && g_str_has_suffix(*word, ".rs"))
            reading.source = *word;
        else if (g_str_has_prefix(*word, "extra-filename="))
            extra = strchr(*word, '=') + 1;
        else if (!word[1])
            break;
        else if (g_str_equal(*word, "--crate-name"))
            crate = *++word;
        else if (g_str_equal(*word, "--crate-type"))
            type = *++word;
        else if (g_str_equal(*word, "--out-dir"))
            folder = *++word;
        else if (g_str_equal(*word, "-o"))
            reading.output = *++word;
        else if (IS_ONE_OF(*word, "-L", "--extern", "--cfg"))
            word++;
    }
    if (!reading.source)
        return reading;

    const bool is_program = g_str_equal(type, "bin");
    const char *suffix = is_program                       ? ""
                         : IS_ONE_OF(type, "lib", "rlib") ? ".rlib"
                         : g_str_equal(type, "staticlib") ? ".a"
                                                          : ".so";
    g_autofree char *stem = with_suffix(reading.source, "");

    reading.kind = JOB_COMPILE;
    reading.implied_output =
        g_strconcat(folder, is_program ? "/" : "/lib", crate ? crate : stem, extra, suffix, NULL);
    return reading;
}

/* "ar qc libx.a …" and "ranlib libx.a". To list or extract members is no archiving. */
static Reading read_archiver(Words words, ToolClass class)
{
    const char *operation = class == TOOL_RANLIB ? "s" : NULL;

    for (Words word = words + 1; *word; word++) {
        if (g_str_has_prefix(*word, "--"))
            word += word[1] && IS_ONE_OF(*word, "--plugin", "--target");
        else if (!operation)
            operation = *word;
        else if (**word != '-')
            return strpbrk(operation, "txp") ? (Reading){.source = *word} : (Reading){JOB_ARCHIVE, *word};
    }
    return (Reading){0};
}

static const char *last_operand(Words words)
{
    const char *last = NULL;

    while (*++words)
        if (**words != '-')
            last = *words;
    return last;
}

/* CMake's own steps name a script in the folder of their target. */
static Reading read_cmake(Words words)
{
    if (!g_strcmp0(words[1], "-E") && words[2] &&
        IS_ONE_OF(words[2], "copy", "copy_if_different", "copy_directory", "create_symlink", "rename",
                  "touch", "cmake_symlink_library", "cmake_symlink_executable"))
        return (Reading){.output = last_operand(words + 2)};
    for (Words word = words + 1; *word; word++) {
        if (IS_ONE_OF(word[-1], "-P", "cmake_link_script") || g_str_has_suffix(*word, "/DependInfo.cmake"))
            return (Reading){.source = *word};
        if (g_str_has_prefix(*word, "--dd=")) /* a dyndep file */
            return (Reading){.output = strchr(*word, '=') + 1};
    }
    return (Reading){0};
}

/* After "--" comes a compile that is only looked at. Its output is a later job's. */
static Reading read_scanner(Words words)
{
    Reading reading = {0};

    for (words++; *words && !g_str_equal(*words, "--"); words++)
        if (**words == '-' && !reading.output)
            reading.output = output_option(words);
    if (*words && words[1]) {
        g_auto(Reading) compile = read_toolchain(words + 1, TOOL_DRIVER);

        reading.source = compile.source;
    }
    return reading;
}

/* Most generators take -o. For grep and find it means something else, and is not followed by a path. */
static Reading read_unknown(const Tool *tool)
{
    Reading reading = {.source = tool->is_script ? *tool->words : NULL};

    for (Words word = tool->words + 1; *word && !reading.output; word++) {
        const char *output = **word == '-' ? output_option(word) : NULL;

        if (output && *output != '-' && strpbrk(output, "./") && !strpbrk(output, "*[\\^$"))
            reading.output = output;
    }
    return reading;
}

static Reading read_command(const Tool *tool)
{
    switch (tool->class) {
    case TOOL_DRIVER:
    case TOOL_ASSEMBLER:
    case TOOL_LINKER:
        return read_toolchain(tool->words, tool->class);
    case TOOL_RUSTC:
        return read_rustc(tool->words);
    case TOOL_ARCHIVER:
    case TOOL_RANLIB:
        return read_archiver(tool->words, tool->class);
    case TOOL_SCANNER:
        return read_scanner(tool->words);
    case TOOL_COPIER:
        return (Reading){.output = last_operand(tool->words)};
    default:
        return tool_named(*tool->words) == TOOL_CMAKE ? read_cmake(tool->words) : read_unknown(tool);
    }
}

/* Standard output and devices are no files of the build. */
static const char *keep_path(Facts *facts, const char *path, const char *directory)
{
    if (!path || !*path || IS_ONE_OF(path, "-", "/dev/null", "/dev/stdout", "/dev/stdin"))
        return NULL;
    if (*path != '/' && (!directory || *directory != '/'))
        return facts_keep(facts, path);

    g_autofree char *absolute = g_canonicalize_filename(path, *path == '/' ? "/" : directory);

    return facts_keep(facts, absolute);
}

void command_line_describe(Job *job, Facts *facts, Words words, const char *directory)
{
    job->directory = facts_keep(facts, directory);
    if (!*words)
        return;

    const Tool tool = tool_of_command(words, directory);
    g_auto(Reading) reading = read_command(&tool);
    g_autofree char *command = quote_command(words);

    job->kind = reading.kind;
    job->tool = facts_keep(facts, basename(*tool.words));
    job->command = g_string_chunk_insert(facts->strings, command); /* long, and seldom seen twice */
    job->output = keep_path(facts, reading.output ? reading.output : reading.implied_output, directory);
    job->source = keep_path(facts, reading.source, directory);
}

JobKind command_line_kind(Words words)
{
    const Tool tool = tool_of_command(words, NULL);
    g_auto(Reading) reading = read_command(&tool);

    return reading.kind;
}
