/* Apart from command.c, so that the front, which knows one command, does not link them all. */
#include "cli/command.h"

const Command *const COMMANDS[] = {&RUN_COMMAND,     &BUILD_COMMAND,  &REPORT_COMMAND,
                                   &COMPARE_COMMAND, &EXPORT_COMMAND, &LOOPS_COMMAND,
                                   &DOCTOR_COMMAND,  &LAUNCH_COMMAND, NULL};
