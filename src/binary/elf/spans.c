#include "binary/elf/spans.h"

#include "base/sorted.h"

GArray *spans_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(BinaryFunction));
}

void spans_add(GArray *spans, uint64_t address, uint64_t size, const char *symbol)
{
    BinaryFunction span = {address, size, symbol};

    g_array_append_val(spans, span);
}

static uint64_t address_in(const char *element)
{
    return *(const uint64_t *)element;
}

/* The bits in which addresses differ; none if they are in order. */
static uint64_t bits_to_sort(const GArray *array, size_t size)
{
    uint64_t differing = 0;
    bool is_sorted = true;

    for (size_t at = size; at < array->len * size; at += size) {
        differing |= address_in(array->data + at) ^ address_in(array->data);
        is_sorted &= address_in(array->data + at - size) <= address_in(array->data + at);
    }
    return is_sorted ? 0 : differing;
}

/* By radix. A library has several such lists of up to 100,000, and g_array_sort took a tenth of a report. */
void spans_sort(GArray *spans)
{
    enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };
    const size_t size = g_array_get_element_size(spans), bytes = spans->len * size;
    const uint64_t bits = bits_to_sort(spans, size);
    g_autofree char *spare = bits ? g_malloc(bytes) : NULL;
    char *from = spans->data, *to = spare;

    for (int shift = 0; shift < 64 && bits >> shift; shift += DIGIT_BITS) {
        size_t starts[DIGITS + 1] = {0};

        for (size_t at = 0; at < bytes; at += size)
            starts[(address_in(from + at) >> shift) % DIGITS + 1] += size;
        for (int digit = 0; digit < DIGITS; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t at = 0; at < bytes; at += size) {
            size_t *start = &starts[(address_in(from + at) >> shift) % DIGITS];

            memcpy(to + *start, from + at, size);
            *start += size;
        }
        to = from;
        from = from == spare ? spans->data : spare;
    }
    if (from != spans->data)
        memcpy(spans->data, from, bytes);
}

static unsigned count_up_to(const GArray *spans, uint64_t address)
{
    return (unsigned)SORTED_UP_TO((const BinaryFunction *)spans->data, spans->len, address, address);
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

const char *spans_name_at(const GArray *spans, uint64_t address)
{
    const BinaryFunction *span = spans_starting_at(spans, address);

    return span ? span->symbol : NULL;
}
