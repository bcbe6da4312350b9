#include "tables/columns.h"

void columns_set_process(Table *table, const RunModel *model, Id process)
{
    const Process *facts = run_process(model->run, process);

    table_set_text(table, "host", run_host(model->run, facts->host)->name);
    table_set_integer(table, "rank", model->processes[process].rank);
    table_set_integer(table, "pid", facts->pid);
}

void columns_set_thread(Table *table, const RunModel *model, Id thread)
{
    const Thread *facts = run_thread(model->run, thread);

    columns_set_process(table, model, facts->process);
    table_set_integer(table, "tid", facts->tid);
    table_set_integer(table, "omp_thread", facts->omp_thread);
}
