#include "binary/dwarf/ranges.h"

#include "base/sorted.h"
#include "binary/elf/spans.h"

GArray *ranges_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Range));
}

int ranges_add(GArray *ranges, const Image *image, Dwarf_Die *die, void *owner, int depth)
{
    Dwarf_Addr base, start, end;
    ptrdiff_t next = 0;
    unsigned before = ranges->len;

    while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0)
        if (start < end && image_code_at(image, start))
            g_array_append_val(ranges, ((Range){start, end, owner, depth}));
    return next < 0 && ranges->len == before ? -1 : (int)(ranges->len - before);
}

void ranges_sort(GArray *ranges)
{
    spans_sort(ranges);

    Range *all = (Range *)ranges->data;
    for (int i = 0; i < (int)ranges->len; i++) {
        int outer = i - 1;

        while (outer >= 0 && all[outer].end <= all[i].start)
            outer = all[outer].outer;
        all[i].outer = outer;
    }
}

void *ranges_owner_at(const GArray *ranges, uint64_t address)
{
    const Range *all = (const Range *)ranges->data, *best = NULL;

    for (int i = SORTED_UP_TO(all, ranges->len, start, address) - 1; i >= 0; i = all[i].outer)
        if (address < all[i].end && (!best || all[i].depth >= best->depth))
            best = &all[i];
    return best ? best->owner : NULL;
}
