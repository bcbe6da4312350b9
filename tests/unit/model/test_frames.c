/* The category of a stack. */
#include <string.h>

#include "run_builder.h"
#include "unit.h"

#define LIBC " libc.so.6:"
#define MPI " libmpi.so.40.30.4:"
#define GOMP " libgomp.so.1.0.0:"

typedef struct {
    const char *stack, *user;
    const char *kernel; /* NULL if it is the same */
} Example;

static void check_examples(const ModelOptions *options, const Example *examples)
{
    g_autoptr(Run) run = run_builder_new();

    run_builder_process(run, "/app", NONE, NONE);
    for (const Example *example = examples; example->stack; example++)
        run_builder_time(run, example->stack, 1, 0);

    g_autoptr(RunModel) model = run_model_new(run, options);
    for (Id i = 0; examples[i].stack; i++) {
        StackModel stack = model->stacks[run_stack_time(run, i)->stack];
        const char *user = model->categories[stack.user_category].name,
                   *kernel = model->categories[stack.kernel_category].name;

        if (strcmp(user, examples[i].user) != 0 ||
            strcmp(kernel, examples[i].kernel ? examples[i].kernel : examples[i].user) != 0)
            fail_msg("%s is %s, and %s in the kernel", examples[i].stack, user, kernel);
    }
}

#define CHECK(options, ...) check_examples(options, (const Example[]){__VA_ARGS__, {NULL}})

TEST(the_first_frame_that_is_no_service_decides)
{
    CHECK(NULL, {"main" GOMP "GOMP_parallel main._omp_fn.0", "Binary", "System"},
          {"main._omp_fn.0" GOMP "GOMP_barrier" LIBC "sched_yield", "OMP"},
          {"main" MPI "MPI_Send libfoo-transport.so:put" LIBC "memcpy", "MPI"},
          {"main" MPI "MPI_Reduce my_operator", "Binary", "System"},
          {"main libhdf5_serial.so.103:H5Dwrite" LIBC "write", "IO"},
          {"main libhdf5.so.103:H5Dwrite" MPI "MPI_File_write_at" LIBC "pwrite", "MPI"},
          {"main libopenblasp-r0.3.21.so:dgemm_" GOMP "GOMP_parallel libopenblasp-r0.3.21.so:?", "Math"},
          {"main" LIBC "fprintf" LIBC "malloc", "IO"}, {"main" LIBC "qsort compare", "Binary", "System"},
          {"main", "Binary", "System"}, {"main liblammps.so.0:?", "liblammps.so.0", "System"},
          {"main" MPI "MPI_Reduce my_operator libfoo.so:f", "libfoo.so", "System"});
}

TEST(libraries_are_known_by_name)
{
    CHECK(NULL, {"mca_btl_vader.so:?", "MPI"}, {"libmpich.so.12.2.2:?", "MPI"}, {"libuct_ib.so.0:?", "MPI"},
          {"libopen-pal.so.40:?", "MPI"}, {"libgomp-a34b3233.so.1:?", "OMP"}, {"libomp.so.5:?", "OMP"},
          {"libtbb.so.12:?", "TBB"}, {"libm.so.6:?", "Math"}, {"libm-2.17.so:?", "Math"},
          {"libopenblas64_p-r0-0cf96a72.3.23.dev.so:?", "Math"}, {"libfftw3f_omp.so.3:?", "Math"},
          {"ld-linux-x86-64.so.2:?", "System"}, {"main [vdso]:?", "System"},
          {"main libjemalloc.so.2:?", "Memory"}, {"libmpir.so.23:?", "libmpir.so.23", "System"},
          {"libcrypto.so.3:?", "libcrypto.so.3", "System"}, {"libc-client.so:?", "libc-client.so", "System"});
}

TEST(so_are_those_of_vendors_and_wheels)
{
    CHECK(NULL, {"libcraymath.so.1:?", "Math"}, {"libsci_cray_mp.so.5:?", "Math"},
          {"libblas_lp64.so.0:?", "Math"}, {"liblapack_ilp64.so.0:?", "Math"},
          {"libarmpl_lp64_mp.so:?", "Math"}, {"libamath.so:?", "Math"}, {"libcublasLt.so.12:?", "Math"},
          {"libnccl.so.2:?", "MPI"}, {"librccl.so.1.0:?", "MPI"}, {"liboshmem.so.40:?", "MPI"},
          {"libsma.so.0:?", "MPI"}, {"libnvshmem_host.so.3:?", "MPI"}, {"libcuda.so.550.54.15:?", "GPU"},
          {"libhsa-runtime64.so.1:?", "GPU"}, {"main libflang_rt.runtime.so:_FortranAioOutputAscii", "IO"},
          {"main _FortranAioOutputReal64", "IO"},
          {"main _FortranAAssign _ZN7Fortran7runtime6AssignEv", "System"},
          {"main libgfortran-daac5196-038a5e3c.so.5.0.0:_gfortran_st_write", "IO"},
          {"main libgfortran.so.5:_gfortran_matmul_r8", "Math"}, {"libgomp-a34b3233-0cf96a72.so.1:?", "OMP"},
          {"libcudart-d0da41ae.so.11.0:?", "GPU"});
}

TEST(waiting_for_other_threads_is_no_mathematics)
{
    CHECK(NULL, {"libopenblas.so.0:?" LIBC "__sched_yield", "Pthread"},
          {"libopenblas.so.0:?>pthread_cond_wait" LIBC "?", "Pthread"},
          {"main" LIBC "sched_yield", "Pthread"}, {"libopenblas.so.0:?" LIBC "memcpy", "Math"},
          {"main" MPI "MPI_Wait" LIBC "sched_yield", "MPI"},
          {"main libcudart.so.12:cudaDeviceSynchronize libcuda.so.1:?" LIBC "sched_yield", "GPU"},
          {"main" LIBC "fwrite" LIBC "__lll_lock_wait_private", "IO"});
}

TEST(the_service_that_was_called_decides)
{
    CHECK(NULL, {"main" LIBC "__memmove_avx_unaligned_erms", "Memory"},
          {"main" LIBC "__GI___libc_read", "IO"}, {"main" LIBC "__strlen_evex", "String"},
          {"main" LIBC "__memcmp_avx2_movbe", "String"},
          {"main" LIBC "__snprintf_chk" LIBC "_IO_default_xsputn", "String"},
          {"main" LIBC "__isoc99_fscanf", "IO"}, {"main" LIBC "_IO_new_fclose", "IO"},
          {"main" LIBC "___pthread_mutex_lock", "Pthread"}, {"main" LIBC "qsort" LIBC "memcpy", "System"},
          {"main libstdc++.so.6:_Znwm" LIBC "?", "Memory"}, {"main libstdc++.so.6:_ZNSo5flushEv", "IO"},
          {"main libgfortran.so.5:_gfortran_st_write" LIBC "malloc", "IO"},
          {"..." LIBC "fwrite" LIBC "memcpy", "IO"});
}

TEST(a_call_site_names_what_a_tail_call_hid)
{
    CHECK(NULL, {"main>memcpy" LIBC "?", "Memory"}, {"main>strcpy" LIBC "memcpy", "String"},
          {"main>MPI_Wtime" LIBC "clock_gettime [vdso]:?", "MPI"},
          {"main>read_input" LIBC "malloc", "Memory"}, {"main>stream_copy" LIBC "?", "System"});
}

TEST(a_static_copy_is_known_by_its_symbols)
{
    CHECK(NULL, {"main PMPI_Send MPIDI_progress", "MPI"}, {"main gomp_barrier_wait_end.part.0", "OMP"},
          {"main dgemm_", "Math"}, {"main dgemm_kernel_HASWELL", "Math"}, {"main __sin_fma", "Math"},
          {"main malloc", "Memory"}, {"main _gfortran_st_write", "IO"});
}

TEST(so_is_the_c_library_of_a_static_executable)
{
    CHECK(NULL, {"main __libc_write", "IO"}, {"main fwrite new_do_write write", "IO"},
          {"main usleep", "System"}, {"main pthread_mutex_lock", "Pthread"},
          {"clone3 start_thread work", "Binary", "System"});
    CHECK(NULL, {"libc.so.6:__libc_start_main main remove", "Binary", "System"});
}

TEST(the_programs_names_stay_its_own)
{
    CHECK(NULL, {"stream_triad", "Binary", "System"}, {"mpi_exchange_", "Binary", "System"},
          {"logger", "Binary", "System"}, {"_ZSt16__introsort_loopIPdlEvT_S1_T0_", "Binary", "System"},
          {"main>MPI_Send MPI_Send@plt", "Binary", "System"}, {"main>sin sin@plt", "Binary", "System"},
          {"main libfoo.so:f>memcpy libfoo.so:memcpy@plt", "libfoo.so", "System"});
}

TEST(users_add_rules)
{
    ModelOptions options = {
        (char *[]){"libblas.so", NULL},
        (char *[]){" math = libmine* ", "Solver=libpetsc*", "Solver=/lib/libhypre.so", NULL}};

    CHECK(&options, {"main libblas.so.3.11:?", "libblas.so.3.11", "System"},
          {"main libmine.so:f" LIBC "memcpy", "Math"}, {"main libpetsc.so.3:f", "Solver", "System"},
          {"main" MPI "MPI_Reduce libhypre.so:f", "Solver", "System"});
}

TEST(a_malformed_rule_is_refused)
{
    const char *const rules[] = {"Solver", "=libfoo", "Solver= ", ""};

    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        g_autoptr(GError) error = NULL;

        assert_false(category_check_rule(rules[i], &error));
        assert_non_null(strstr(error->message, "NAME=GLOB"));
    }
    assert_true(category_check_rule("Solver=lib*", NULL));
    assert_false(category_check_library(" ", NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_frame_that_is_no_service_decides),
        cmocka_unit_test(libraries_are_known_by_name),
        cmocka_unit_test(so_are_those_of_vendors_and_wheels),
        cmocka_unit_test(waiting_for_other_threads_is_no_mathematics),
        cmocka_unit_test(the_service_that_was_called_decides),
        cmocka_unit_test(a_call_site_names_what_a_tail_call_hid),
        cmocka_unit_test(a_static_copy_is_known_by_its_symbols),
        cmocka_unit_test(so_is_the_c_library_of_a_static_executable),
        cmocka_unit_test(the_programs_names_stay_its_own),
        cmocka_unit_test(users_add_rules),
        cmocka_unit_test(a_malformed_rule_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
