#include "binary/elf/spans.h"

GArray *spans_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(BinaryFunction));
}

void spans_add(GArray *spans, uint64_t address, uint64_t size, const char *symbol)
{
    BinaryFunction span = {address, size, symbol};

    g_array_append_val(spans, span);
}

static int by_address(const void *a, const void *b)
{
    const BinaryFunction *left = a, *right = b;

    return (left->address > right->address) - (left->address < right->address);
}

void spans_sort(GArray *spans)
{
    g_array_sort(spans, by_address);
}

static unsigned count_up_to(const GArray *spans, uint64_t address)
{
    unsigned low = 0, high = spans->len;

    while (low < high) {
        unsigned middle = low + (high - low) / 2;

        if (spans_get(spans, middle)->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

BinaryFunction *spans_up_to(const GArray *spans, uint64_t address)
{
    unsigned count = count_up_to(spans, address);

    return count > 0 ? spans_get(spans, count - 1) : NULL;
}

BinaryFunction *spans_starting_at(const GArray *spans, uint64_t address)
{
    BinaryFunction *span = spans_up_to(spans, address);

    return span && span->address == address ? span : NULL;
}

BinaryFunction *spans_holding(const GArray *spans, uint64_t address)
{
    BinaryFunction *span = spans_up_to(spans, address);

    return span && address - span->address < span->size ? span : NULL;
}

uint64_t spans_next_start(const GArray *spans, uint64_t address, uint64_t limit)
{
    unsigned count = count_up_to(spans, address);

    return count < spans->len ? MIN(spans_get(spans, count)->address, limit) : limit;
}
