/* What a wait is for, whose waits count, and how threads that follow each other or share a core are judged.
 */
#include "table_reader.h"
#include "unit.h"

#define LIBC " libc.so.6:"
#define MPI " libmpi.so.40.30.4:"
#define NEW_THREAD "libc.so.6:clone3 libc.so.6:start_thread "

static double in_summary(const Run *run, const char *metric)
{
    g_autoptr(Table) summary = run_builder_table(run, &SUMMARY_TABLE);

    return number_at(summary, row_with(summary, "metric", metric), "value");
}

/* 0 if there is no such finding. */
static double gain_pct(const Run *run, const char *code)
{
    g_autoptr(Table) findings = run_builder_table(run, &FINDINGS_TABLE);
    const int row = row_with(findings, "code", code);

    return row < 0 ? 0 : number_at(findings, row, "gain_pct");
}

/* Makes the last thread, and its process if it is the first, live from START_S to END_S. */
static void set_life(Run *run, double start_s, double end_s)
{
    Thread *thread = run_thread(run, rows_in(run->threads) - 1);
    Process *process = run_process(run, thread->process);

    thread->start_ns = SECONDS(start_s);
    thread->end_ns = SECONDS(end_s);
    if (thread->tid == process->pid) {
        process->start_ns = thread->start_ns;
        process->end_ns = thread->end_ns;
    }
}

/* A process that works all its life, on the CPU with its own number. */
static void add_command(Run *run, int64_t rank, double start_s, double end_s)
{
    const Id process = run_builder_process(run, "/app", NONE, rank), thread = rows_in(run->threads) - 1;

    set_life(run, start_s, end_s);
    run_builder_time(run, "main", end_s - start_s, 0);
    run_add_thread_cpu(run, &(ThreadCpu){thread, process, run_thread(run, thread)->samples});
}

TEST(the_stack_says_what_a_poll_is_for)
{
    static const struct {
        const char *stack, *kind;
        double io_pct, mpi_pct;
    } EXAMPLES[] = {
        {"main" LIBC "poll", "I/O", 40, 0},
        {"main" MPI "PMPI_Init libevent.so:?" LIBC "poll", "MPI upkeep", 0, 0},
        {"main>mpi_finalize_" MPI "?" LIBC "poll", "MPI upkeep", 0, 0},
        {"main" MPI "PMPI_Recv libevent.so:?" LIBC "poll", "MPI", 0, 40},
        {"main libnccl.so.2:ncclAllReduce" LIBC "poll", "MPI", 0, 40},
        {"main libhdf5.so:H5Dwrite" MPI "PMPI_File_write_at" LIBC "pwrite", "I/O", 40, 0},
        {"main" MPI "PMPI_Reduce my_operator" LIBC "write", "I/O", 40, 0},
        {"main libamdhip64.so.6:hipDeviceSynchronize" LIBC "ioctl", "GPU", 0, 0},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(EXAMPLES); i++) {
        g_autoptr(Run) run = run_builder_new();

        run_builder_process(run, "/app", NONE, 0);
        run_builder_time(run, "main", 6, 0);
        run_builder_wait(run, WAIT_IO, EXAMPLES[i].stack, 4);

        g_autoptr(Table) waits = run_builder_table(run, &WAITS_TABLE);

        assert_string_equal(text_at(waits, 0, "kind"), EXAMPLES[i].kind);
        assert_close(gain_pct(run, "io-time"), EXAMPLES[i].io_pct);
        assert_close(gain_pct(run, "mpi-time"), EXAMPLES[i].mpi_pct);
        assert_close(in_summary(run, "blocked_pct"), 40);
    }
}

TEST(a_helper_does_not_compute_though_the_rank_hardly_does)
{
    g_autoptr(Run) run = run_builder_new();

    run_builder_process(run, "/app", NONE, 0);
    run_builder_time(run, "main", 0.02, 0);
    run_builder_time(run, "main" MPI "PMPI_Send", 9.98, 0);
    run_builder_thread(run, NONE);
    run_builder_time(run, "libc.so.6:clone3", 0.01, 0);
    run_builder_wait(run, WAIT_IO, NEW_THREAD "libpmix.so.2:? libevent.so:?" LIBC "epoll_wait", 9.9);
    run_thread(run, run_builder_thread(run, NONE))->cpu_ns = SECONDS(0.004); /* neither sampled nor watched */

    g_autoptr(RunModel) model = run_model_new(run, NULL);

    assert_int_equal(model->totals.threads_per_process, 1);
    assert_int_equal(model->totals.helper_threads, 1);
    assert_close(gain_pct(run, "io-time"), 0);
}

TEST(a_reader_of_a_pipe_waits_for_work_and_not_for_io)
{
    for (int reader_s = 0; reader_s < 2; reader_s++) {
        g_autoptr(Run) run = run_builder_new();

        add_command(run, NONE, 0, 10);
        run_builder_wait(run, WAIT_CORE, NULL, 0);
        run_builder_process(run, "/bin/tee", NONE, NONE);
        run_builder_time(run, "main", reader_s + 0.01, 0);
        run_builder_wait(run, WAIT_IO, "main" LIBC "read", 8.9);
        assert_close(gain_pct(run, "io-time"), 0);
        assert_close(in_summary(run, "computing_threads"), 1 + reader_s);
        assert_close(in_summary(run, "io_wait_s"), 8.9 * reader_s);
    }
}

TEST(commands_that_follow_each_other_need_one_core)
{
    g_autoptr(Run) run = run_builder_new();

    run_builder_process(run, "/usr/bin/python3", NONE, NONE);
    run_builder_time(run, "main", 2, 0);
    for (int i = 1; i < 4; i++)
        add_command(run, NONE, 2 * i, 2 * i + 2);
    for (int i = 0; i < 32; i++)
        add_command(run, NONE, 8 + i / 16.0, 8 + (i + 1) / 16.0);
    assert_close(in_summary(run, "cores"), 1);
    assert_close(in_summary(run, "parallel_efficiency_pct"), 100);
    assert_close(in_summary(run, "speedup_perfect_balance"), 1);
}

TEST(a_driver_does_not_crowd_its_workers)
{
    g_autoptr(Run) run = run_builder_new();

    run_host(run, 0)->usable_cores = 2;
    run_builder_process(run, "/usr/bin/python3", NONE, NONE);
    run_builder_time(run, "main", 2, 0);
    add_command(run, NONE, 2, 10);
    add_command(run, NONE, 2, 10);

    g_autoptr(Table) warnings = run_builder_table(run, &WARNINGS_TABLE);

    assert_int_equal(row_with(warnings, "code", "oversubscribed"), -1);
    assert_close(in_summary(run, "load_balance_pct"), 90);
}

TEST(jobs_that_follow_each_other_are_not_unbalanced)
{
    g_autoptr(Run) run = run_builder_new();

    for (int rank = 0; rank < 2; rank++) {
        add_command(run, rank, 0, 2);
        add_command(run, rank, 2, 10);
    }
    assert_close(in_summary(run, "computing_threads"), 2);
    assert_close(in_summary(run, "mpi_parallel_efficiency_pct"), 100);
    assert_close(gain_pct(run, "rank-imbalance"), 0);
}

TEST(short_threads_add_up)
{
    g_autoptr(Run) run = run_builder_new();

    add_command(run, NONE, 0, 10);
    for (int i = 0; i < 50; i++) {
        run_builder_thread(run, NONE);
        set_life(run, i / 5.0, i / 5.0 + 0.1);
        run_builder_time(run, "work", 0.1, 0);
    }
    assert_close(in_summary(run, "computing_threads"), 2);
    assert_close(in_summary(run, "load_balance_pct"), 75);
}

/* THREADS on one CPU for 10 s. Each has CPU_S of it, 80% in malloc, and waits WAIT_S for it. */
static Run *queueing(int threads, double cpu_s, double wait_s)
{
    Run *run = run_builder_new();

    for (Id id = 0; id < threads; id++) {
        run_builder_process(run, "/app", NONE, NONE);
        run_builder_time(run, "main", 0.2 * cpu_s, 0);
        run_builder_time(run, "main" LIBC "malloc", 0.8 * cpu_s, 0);
        run_builder_wait(run, WAIT_CORE, NULL, wait_s);
        run_add_thread_cpu(run, &(ThreadCpu){id, 0, run_thread(run, id)->samples});
    }
    return run;
}

TEST(other_programs_change_no_share)
{
    g_autoptr(Run) alone = queueing(1, 10, 0), shared = queueing(1, 4, 6), half_asleep = queueing(1, 2, 6);
    g_autoptr(Run) crowded = queueing(2, 5, 5), crowded_and_shared = queueing(2, 2, 8);

    assert_close(gain_pct(alone, "malloc-time"), 80);
    assert_close(gain_pct(shared, "malloc-time"), 80);
    assert_close(in_summary(shared, "parallel_efficiency_pct"), 100);
    assert_close(gain_pct(half_asleep, "malloc-time"), 40);
    assert_close(in_summary(crowded, "undisturbed_s"), 10);
    assert_close(in_summary(crowded_and_shared, "undisturbed_s"), 4);
    assert_close(gain_pct(crowded_and_shared, "malloc-time"), 80);
}

TEST(spinning_for_a_rank_without_a_core_is_no_finding)
{
    for (int wait_s = 0; wait_s <= 5; wait_s += 5) {
        g_autoptr(Run) run = run_builder_new();

        for (Id rank = 0; rank < 2; rank++) {
            add_command(run, rank, 0, 8 - wait_s);
            set_life(run, 0, 10);
            run_builder_time(run, "main" MPI "PMPI_Send", 2, 0);
            run_builder_wait(run, WAIT_CORE, NULL, wait_s);
        }
        assert_close(gain_pct(run, "mpi-time"), wait_s ? 0 : 20);

        g_autoptr(Table) findings = run_builder_table(run, &FINDINGS_TABLE);

        assert_int_equal(g_strrstr(findings->note, "idle machine") != NULL, wait_s > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stack_says_what_a_poll_is_for),
        cmocka_unit_test(a_helper_does_not_compute_though_the_rank_hardly_does),
        cmocka_unit_test(a_reader_of_a_pipe_waits_for_work_and_not_for_io),
        cmocka_unit_test(commands_that_follow_each_other_need_one_core),
        cmocka_unit_test(a_driver_does_not_crowd_its_workers),
        cmocka_unit_test(jobs_that_follow_each_other_are_not_unbalanced),
        cmocka_unit_test(spinning_for_a_rank_without_a_core_is_no_finding),
        cmocka_unit_test(short_threads_add_up),
        cmocka_unit_test(other_programs_change_no_share),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
