#include "model/figures.h"

guint packed_hash(gconstpointer key)
{
    return (guint)(GPOINTER_TO_SIZE(key) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

double wilson_error_pct(int64_t hits, int64_t samples)
{
    const double z = NORMAL_95;
    double n = (double)samples, p = ratio_of((double)hits, n);

    return 100 * z * sqrt(n * p * (1 - p) + z * z / 4) / (n + z * z);
}

/* Welford's method, which loses no digits when the figures are nearly equal. */
void spread_add(Spread *spread, Id whose, double figure)
{
    double difference = figure - spread->mean;

    if (spread->count == 0 || figure < spread->min)
        spread->min = figure;
    if (spread->count == 0 || figure > spread->max) {
        spread->max = figure;
        spread->largest = whose;
    }
    spread->mean += difference / ++spread->count;
    spread->squares += difference * (figure - spread->mean);
}

double spread_deviation(const Spread *spread)
{
    return sqrt(ratio_of(spread->squares, spread->count - 1));
}

Tally *tally_new(Id id_count)
{
    Tally *tally = g_new(Tally, 1);

    tally->ns = g_new0(int64_t, id_count);
    tally->ids = g_array_new(false, false, sizeof(Id));
    return tally;
}

void tally_free(Tally *tally)
{
    if (!tally)
        return;
    g_free(tally->ns);
    g_array_unref(tally->ids);
    g_free(tally);
}

void tally_add(Tally *tally, Id id, int64_t ns)
{
    if (ns <= 0)
        return;
    if (tally->ns[id] == 0)
        g_array_append_val(tally->ids, id);
    tally->ns[id] += ns;
}

void tally_reset(Tally *tally)
{
    for (guint i = 0; i < tally->ids->len; i++)
        tally->ns[tally_id(tally, i)] = 0;
    g_array_set_size(tally->ids, 0);
}

static int compare_sums(gconstpointer first, gconstpointer second, gpointer sums)
{
    const int64_t *ns = sums;

    return COMPARE(ns[*(const Id *)second], ns[*(const Id *)first]);
}

void tally_sort(Tally *tally)
{
    g_array_sort_with_data(tally->ids, compare_sums, tally->ns);
}
