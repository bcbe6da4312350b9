#include "analyze/builds/tools.h"

#include <glib.h>
#include <string.h>

static const char *const names[] = {
    [TOOL_BUILDER] = "make gmake bmake remake ninja ninja-build samu cargo scons",
    [TOOL_CONFIGURE] = "configure config.status",
    [TOOL_CMAKE] = "cmake",
    [TOOL_SHELL] = "sh bash dash ash ksh zsh csh tcsh",
    [TOOL_INTERPRETER] = "python pypy perl ruby node lua tclsh",
    [TOOL_CHORE] = "rm rmdir mkdir echo printf true test [ chmod dirname basename",
    [TOOL_COPIER] = "cp mv ln install touch",
    [TOOL_WRAPPER] = "env nice ionice time timeout taskset stdbuf flock libtool depcomp compile hotloop",
    [TOOL_CACHE] = "ccache buildcache",
    [TOOL_DELEGATE] = "sccache distcc icecc",
    [TOOL_SCANNER] = "clang-scan-deps",
    [TOOL_DRIVER] =
        "cc c++ gcc g++ gfortran f77 f90 f95 gdc gccgo tcc clang clang++ flang flang-new "
        "nvcc nvc nvc++ nvfortran pgcc pgc++ pgf90 pgfortran hipcc hipfc amdclang amdclang++ amdflang "
        "icc icpc icx icpx ifort ifx dpcpp CC ftn craycc crayCC crayftn armclang armclang++ armflang "
        "emcc em++ mpicc mpiCC mpicxx mpic++ mpifort mpifc mpif77 mpif90 mpigcc mpigxx mpiicc mpiicpc "
        "mpiicx mpiicpx mpiifort mpiifx h5cc h5c++ h5fc h5pcc h5pfc nvcc_wrapper",
    [TOOL_RUSTC] = "rustc clippy-driver",
    [TOOL_ASSEMBLER] = "as nasm yasm",
    [TOOL_LINKER] = "ld lld mold gold nvlink",
    [TOOL_ARCHIVER] = "ar xiar emar",
    [TOOL_RANLIB] = "ranlib",
};

/* Of ld.gold, mpicc.openmpi, g++-posix and their like. */
static const char *const flavours[] = {".bfd",   ".gold", ".lld", ".mold",  ".openmpi",
                                       ".mpich", ".real", ".bin", "-posix", "-win32"};

static ToolClass look_up(const char *name)
{
    static GHashTable *classes;

    if (g_once_init_enter(&classes)) {
        GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);

        for (guint class = TOOL_UNKNOWN + 1; class < G_N_ELEMENTS(names); class ++) {
            g_autofree char **words = g_strsplit(names[class], " ", 0);

            for (char **word = words; *word; word++)
                g_hash_table_insert(table, *word, GUINT_TO_POINTER(class));
        }
        g_once_init_leave(&classes, table);
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(classes, name));
}

/* With a target or a maker before it, as in arm-none-eabi-gcc and llvm-ar. */
static ToolClass look_up_prefixed(const char *name)
{
    ToolClass class = look_up(name);

    for (const char *dash = name; !class && (dash = strchr(dash, '-'));)
        if (tool_is_toolchain(look_up(++dash)))
            class = look_up(dash);
    return class;
}

static void cut_flavour_and_version(char *name)
{
    size_t length = strlen(name);

    for (size_t i = 0; i < G_N_ELEMENTS(flavours); i++)
        if (g_str_has_suffix(name, flavours[i]))
            name[length -= strlen(flavours[i])] = '\0';
    while (length && strchr("0123456789.-", name[length - 1]))
        name[--length] = '\0';
}

ToolClass tool_named(const char *path)
{
    char name[80];

    if (*path == '-' || g_strlcpy(name, basename(path), sizeof name) >= sizeof name)
        return TOOL_UNKNOWN;

    ToolClass class = look_up_prefixed(name);

    /* Twice, for ld.lld-14 as for gcc-12-posix; and mpif90.mpich has digits that are no version. */
    for (int round = 0; !class && round < 2; round++) {
        char *dot = strchr(name, '.');

        if (dot && g_str_has_prefix(name, "mpi"))
            *dot = '\0';
        else
            cut_flavour_and_version(name);
        class = look_up_prefixed(name);
    }
    return class;
}

/* The word that names an interpreter's script; NULL if its program is a word itself, as after -c. */
static const char *const *find_script(const char *const *words, ToolClass class)
{
    for (words++; *words && **words == '-'; words++) {
        const char *option = *words + 1;

        if (*option != '-' && strpbrk(option, class == TOOL_SHELL ? "c" : "cem"))
            return NULL;
        if (words[1] && g_str_has_suffix(option, class == TOOL_SHELL ? "o" : "W"))
            words++;
    }
    return *words ? words : NULL;
}

/* A build tool is asked for its version, and runs CMake's try_compile, as part of configuring. */
static bool is_probe(const char *const *words, const char *directory)
{
    if (words[1] && (g_str_equal(words[1], "--version") ||
                     (strstr(basename(*words), "ninja") && g_strv_contains(words, "-t"))))
        return true;
    return directory &&
           (strstr(directory, "/CMakeFiles/CMakeScratch/") || strstr(directory, "/CMakeFiles/CMakeTmp") ||
            g_str_has_suffix(directory, "-subbuild"));
}

static ToolClass role_of_cmake(const char *const *words)
{
    if (!g_strcmp0(words[1], "--build"))
        return TOOL_BUILDER;
    if (g_strcmp0(words[1], "-E") != 0 || !words[2])
        return TOOL_CMAKE;
    if (g_strv_contains((const char *const[]){"env", "chdir", "time", "__run_co_compile", NULL}, words[2]))
        return TOOL_WRAPPER;
    return TOOL_CHORE;
}

static bool is_wrapper(ToolClass class)
{
    return class == TOOL_WRAPPER || class == TOOL_CACHE || class == TOOL_DELEGATE;
}

/* TOOL is a wrapper. It stays that unless it wraps the toolchain. */
static Tool unwrap(Tool tool)
{
    ToolClass wrapper = TOOL_WRAPPER;

    for (const char *const *word = tool.words; *word; word++) {
        const bool is_name =
            **word != '-' && !strchr(*word, '=') && (word == tool.words || strcmp(word[-1], "--tag") != 0);
        const ToolClass class = is_name ? tool_named(*word) : TOOL_UNKNOWN;

        if (tool_is_toolchain(class))
            return (Tool){class, word, wrapper};
        if (is_wrapper(class))
            wrapper = MAX(wrapper, class);
        else if (class == TOOL_BUILDER || class == TOOL_CONFIGURE)
            break;
        else if (g_str_equal(*word, "-c") && wrapper != TOOL_WRAPPER) /* "distcc -c a.c" implies cc */
            return (Tool){TOOL_DRIVER, tool.words, wrapper};
    }
    return tool;
}

Tool tool_of_command(const char *const *words, const char *directory)
{
    Tool tool = {tool_named(*words), words};
    const char *const *script =
        tool.class == TOOL_SHELL || tool.class == TOOL_INTERPRETER ? find_script(words, tool.class) : NULL;

    if (script) {
        tool = (Tool){tool_named(*script) ?: tool.class, script, .is_script = true};

        /* Somebody's own compiler launcher. */
        if (!tool_named(*script) && script[1] && tool_named(script[1]) == TOOL_DRIVER)
            tool.class = TOOL_WRAPPER;
    }
    if (tool.class == TOOL_CMAKE)
        tool.class = role_of_cmake(tool.words);
    if (tool.class == TOOL_BUILDER && is_probe(tool.words, directory))
        tool.class = TOOL_CONFIGURE;
    return is_wrapper(tool.class) ? unwrap(tool) : tool;
}
