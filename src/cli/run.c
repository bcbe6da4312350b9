/* hotloop run: samples a command. */
#include <stdio.h>

#include "cli/recording.h"
#include "record/record.h"

static RecordingOptions options;

static const GOptionEntry entries[] = {
    RECORDING_OPTION_ENTRIES(options, "PROGRAM"),
    RUN_CHOICE_ENTRIES(options.choices),
    {NULL},
};

static void print_details(void)
{
    fputs(RECORDING_DETAILS "\n"
                            "Examples:\n"
                            "  hotloop run -- ./solver input.dat\n"
                            "  hotloop run -o melt.hotloop -- mpirun -np 4 lmp -in in.melt\n"
                            "  hotloop run --category 'Solver=libHYPRE*' -- mpirun -np 8 ./amg\n",
          stdout);
}

static int run_main(char **command)
{
    static const Recorder recorder = {&RUN_COMMAND, &RUN_KIND, "./solver input.dat", record_run};

    return recording_main(&recorder, &options, command);
}

const Command RUN_COMMAND = {
    .name = "run",
    .usage = "[OPTION]... [--] COMMAND [ARGUMENT]...",
    .summary = "Run a command, and show where its time went",
    .options = entries,
    .print_details = print_details,
    .runs_command = true,
    .usage_status = EXIT_OWN_FAILURE,
    .main = run_main,
};
