/* Commands as builds really run them, and what each builds. */
#include "analyze/builds/command_line.h"
#include "unit.h"

static const struct {
    const char *command;
    JobKind kind;
    const char *tool, *output, *source;
} cases[] = {
    {"/usr/bin/c++ -I/s/rand -I /s/base.c -isystem x.h -MD -MT t.o -MF t.d -o d/a.o -c ../s/operand.cc",
     JOB_COMPILE, "c++", "/b/d/a.o", "/s/operand.cc"},
    {"gcc-12 -c -include config.h src/a.c", JOB_COMPILE, "gcc-12", "/b/a.o", "/b/src/a.c"},
    {"x86_64-linux-gnu-g++-12-posix -S a.cpp", JOB_COMPILE, "x86_64-linux-gnu-g++-12-posix", "/b/a.s",
     "/b/a.cpp"},
    {"clang++-14 -Xclang -include -Xclang pch.hxx -x c++ -c unit -ou.o", JOB_COMPILE, "clang++-14", "/b/u.o",
     "/b/unit"},
    {"mpif90.openmpi -J mod -openmp -c m.F90", JOB_COMPILE, "mpif90.openmpi", "/b/m.o", "/b/m.F90"},
    {"/bin/bash /usr/bin/mpicc.mpich -c a.c", JOB_COMPILE, "mpicc.mpich", "/b/a.o", "/b/a.c"},
    {"nvcc -ccbin g++ -gencode arch=compute_80,code=sm_80 -dc k.cu -o k.o", JOB_COMPILE, "nvcc", "/b/k.o",
     "/b/k.cu"},
    {"perl -w /opt/rocm/bin/hipcc --offload-arch=gfx942 -c k.hip", JOB_COMPILE, "hipcc", "/b/k.o",
     "/b/k.hip"},
    {"cc main.c -o main", JOB_COMPILE, "cc", "/b/main", "/b/main.c"},
    {"cc -c a.c -o /dev/null", JOB_COMPILE, "cc", NULL, "/b/a.c"},
    {"cc -E a.c", JOB_OTHER, "cc", NULL, "/b/a.c"},
    {"gfortran --version", JOB_OTHER, "gfortran"},
    {"cc -c -o", JOB_OTHER, "cc"},
    {"g++ a.o -L /x/lib.c -L/y -lm -shared -o ./lib//x.so", JOB_LINK, "g++", "/b/lib/x.so"},
    {"ld.lld-14 -T link.s a.o", JOB_LINK, "ld.lld-14", "/b/a.out"},
    {"llvm-ar-14 qc libx.a a.o", JOB_ARCHIVE, "llvm-ar-14", "/b/libx.a"},
    {"ar --plugin lto.so -r -c libx.a a.o", JOB_ARCHIVE, "ar", "/b/libx.a"},
    {"ar x libx.a", JOB_OTHER, "ar", NULL, "/b/libx.a"},
    {"arm-none-eabi-ranlib -D libx.a", JOB_ARCHIVE, "arm-none-eabi-ranlib", "/b/libx.a"},
    {"rustc --crate-name serde src/lib.rs --crate-type lib -C extra-filename=-1f --out-dir /t/deps -L "
     "dependency=/t",
     JOB_COMPILE, "rustc", "/t/deps/libserde-1f.rlib", "/b/src/lib.rs"},
    {"rustc -vV", JOB_OTHER, "rustc"},
    {"env CC=clang ccache gcc -c a.c", JOB_COMPILE, "gcc", "/b/a.o", "/b/a.c"},
    {"distcc -c a.c", JOB_COMPILE, "distcc", "/b/a.o", "/b/a.c"},
    {"bash ../libtool --tag CC --mode=compile gcc -c -o a.lo a.c", JOB_COMPILE, "gcc", "/b/a.lo", "/b/a.c"},
    {"python3.11 /s/measure.py /usr/bin/cc -c a.c", JOB_COMPILE, "cc", "/b/a.o", "/b/a.c"},
    {"python3 -u /s/gen.py --cc gcc -I inc --output=t.h", JOB_OTHER, "gen.py", "/b/t.h", "/s/gen.py"},
    {"sh -ec 'cc -c a.c'", JOB_OTHER, "sh"},
    {"grep -o word file", JOB_OTHER, "grep"},
    {"clang-tidy a.c", JOB_OTHER, "clang-tidy"},
    {"cp -f a ../c", JOB_OTHER, "cp", "/c"},
    {"cmake -E copy_if_different a b", JOB_OTHER, "cmake", "/b/b"},
    {"cmake -P CMakeFiles/t.dir/clean.cmake", JOB_OTHER, "cmake", NULL, "/b/CMakeFiles/t.dir/clean.cmake"},
};

TEST(a_command_says_what_it_builds)
{
    g_autoptr(Build) build = build_new();

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) words = NULL;
        Job job = {0};

        assert_true(g_shell_parse_argv(cases[i].command, NULL, &words, NULL));
        command_line_describe(&job, &build->facts, (const char *const *)words, "/b");
        if (job.kind != cases[i].kind || g_strcmp0(job.tool, cases[i].tool) ||
            g_strcmp0(job.output, cases[i].output) || g_strcmp0(job.source, cases[i].source))
            fail_msg("%s: kind %d, tool %s, output %s, source %s", cases[i].command, job.kind, job.tool,
                     job.output ?: "none", job.source ?: "none");
        assert_string_equal(job.command, cases[i].command);
    }
}

/* An option that lacks its value must not lead past the end. */
TEST(a_command_may_end_at_any_word)
{
    g_autoptr(Build) build = build_new();

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) words = g_strsplit(cases[i].command, " ", 0);

        for (guint count = g_strv_length(words); count > 0; count--) {
            g_autofree const char **start = g_new0(const char *, count + 1);
            Job job = {0};

            memcpy(start, words, count * sizeof *start);
            command_line_describe(&job, &build->facts, start, NULL);
            assert_non_null(job.tool);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_says_what_it_builds),
        cmocka_unit_test(a_command_may_end_at_any_word),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
