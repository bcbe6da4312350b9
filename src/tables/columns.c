#include "tables/columns.h"

Table *columns_new_table(const RunModel *model, const char *name, const char *heading, const Column *columns,
                         size_t count)
{
    Table *table = table_new(name, heading, columns, count);
    const char *run_name = model->run->facts.name;

    table->run_name = table_keep(table, "%s", run_name ? run_name : "run_0");
    return table;
}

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
