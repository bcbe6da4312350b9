/* The layout of .eh_frame and .eh_frame_hdr, as the Linux Standard Base gives it.
 *
 * .eh_frame is a list of records, ended by a length of zero. A record is a common information entry (CIE),
 * or a frame description entry (FDE) that points back to one. */
#include "unwind/eh_frame.h"

#include <dwarf.h>
#include <string.h>

enum {
    FORMAT_MASK = 0x0f,
    BASE_MASK = 0x70,
    /* The only encoding of the search table that linkers write: pairs of 32-bit offsets from the header. */
    INDEX_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4,
    INDEX_PAIR_SIZE = 8,
};

/* What a CIE says about the layout of its FDEs. */
typedef struct {
    bool has_augmentation;
    uint8_t lsda_encoding;
} Layout;

static Cursor cursor_from(const EhBytes *bytes, uint64_t offset)
{
    Cursor cursor = cursor_over(bytes->data, bytes->size);

    cursor_take(&cursor, offset);
    return cursor;
}

static uint64_t read_number(Cursor *cursor, uint8_t encoding)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_signed:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_uint(cursor, 8);
    case DW_EH_PE_udata2:
        return cursor_uint(cursor, 2);
    case DW_EH_PE_udata4:
        return cursor_uint(cursor, 4);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)cursor_uint(cursor, 2);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_uint(cursor, 4);
    case DW_EH_PE_uleb128:
        return cursor_uleb(cursor);
    case DW_EH_PE_sleb128:
        return (uint64_t)cursor_sleb(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t eh_frame_read_pointer(Cursor *cursor, uint8_t encoding, const EhBytes *bytes)
{
    uint64_t here = bytes->address + (uint64_t)(cursor->at - bytes->data);
    uint64_t base = 0;

    if (encoding == DW_EH_PE_omit)
        return 0;
    switch (encoding & BASE_MASK) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_textrel: /* 64-bit targets have no text base */
        break;
    case DW_EH_PE_pcrel:
        base = here;
        break;
    case DW_EH_PE_datarel:
    case DW_EH_PE_funcrel:
        base = bytes->address;
        break;
    case DW_EH_PE_aligned:
        cursor_take(cursor, -here % sizeof(uint64_t));
        break;
    default:
        cursor_fail(cursor);
    }

    /* Zero is the null pointer, whatever the base. */
    uint64_t value = read_number(cursor, encoding);
    return value ? base + value : 0;
}

/* The record at OFFSET without its length: failed at the terminator, and if it runs past the end. */
static Cursor record_at(const EhBytes *frames, uint64_t offset)
{
    Cursor cursor = cursor_from(frames, offset);
    uint64_t length = cursor_uint(&cursor, 4);

    if (length == UINT32_MAX)
        length = cursor_uint(&cursor, 8);
    if (length == 0)
        cursor_fail(&cursor);
    return cursor_part(&cursor, length);
}

static bool read_augmentation(const EhBytes *frames, const char *letters, Cursor data, EhEntry *entry,
                              Layout *layout)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            entry->pointer_encoding = cursor_u8(&data);
        else if (*letters == 'L')
            layout->lsda_encoding = cursor_u8(&data);
        else if (*letters == 'P')
            eh_frame_read_pointer(&data, cursor_u8(&data), frames);
        else if (*letters == 'S')
            entry->signal_frame = true;
        else
            break; /* its operand has an unknown size, but the block as a whole can be skipped */
    }
    return !data.failed;
}

static bool read_cie(const EhBytes *frames, uint64_t offset, EhEntry *entry, Layout *layout)
{
    Cursor cie = record_at(frames, offset);
    uint64_t id = cursor_uint(&cie, 4);
    uint8_t version = cursor_u8(&cie);
    const char *letters = cursor_string(&cie);

    if (id != 0 || (version != 1 && version != 3 && version != 4) || (*letters && *letters != 'z'))
        return false;
    if (version == 4)
        cursor_take(&cie, 2); /* the sizes of an address and of a segment selector */

    *entry = (EhEntry){.pointer_encoding = DW_EH_PE_absptr};
    *layout = (Layout){.has_augmentation = *letters == 'z', .lsda_encoding = DW_EH_PE_omit};
    entry->code_alignment = cursor_uleb(&cie);
    entry->data_alignment = cursor_sleb(&cie);
    entry->return_column = version == 1 ? cursor_u8(&cie) : cursor_uleb(&cie);
    if (layout->has_augmentation &&
        !read_augmentation(frames, letters + 1, cursor_part(&cie, cursor_uleb(&cie)), entry, layout))
        return false;
    entry->initial_instructions = cie;
    return !cie.failed;
}

/* False for a CIE, a damaged FDE, and one whose function the linker discarded. */
static bool read_fde(const EhBytes *frames, Cursor fde, EhEntry *entry)
{
    uint64_t offset = (uint64_t)(fde.at - frames->data);
    uint64_t distance = cursor_uint(&fde, 4);
    Layout layout;

    if (distance == 0 || !read_cie(frames, offset - distance, entry, &layout))
        return false;
    entry->start = eh_frame_read_pointer(&fde, entry->pointer_encoding, frames);
    entry->end = entry->start + read_number(&fde, entry->pointer_encoding);
    if (layout.has_augmentation) {
        Cursor data = cursor_part(&fde, cursor_uleb(&fde));

        entry->lsda = eh_frame_read_pointer(&data, layout.lsda_encoding, frames);
    }
    entry->instructions = fde;
    return !fde.failed && entry->start != 0 && entry->start < entry->end;
}

bool eh_frame_next(const EhFrame *table, size_t *position, EhEntry *entry)
{
    while (*position < table->frames.size) {
        Cursor record = record_at(&table->frames, *position);

        if (record.failed)
            break;
        *position = (size_t)(record.end - table->frames.data);
        if (read_fde(&table->frames, record, entry))
            return true;
    }
    return false;
}

typedef enum { INDEX_START, INDEX_FDE } IndexField;

static uint64_t index_address(const EhFrame *table, size_t pair, IndexField field)
{
    Cursor cursor = cursor_over(table->index + pair * INDEX_PAIR_SIZE + field * sizeof(int32_t), 4);

    return table->header.address + (uint64_t)(int32_t)cursor_uint(&cursor, 4);
}

static bool search_index(const EhFrame *table, uint64_t address, EhEntry *entry)
{
    size_t low = 0, high = table->index_length;

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        if (index_address(table, middle, INDEX_START) <= address)
            low = middle;
        else
            high = middle;
    }

    uint64_t offset = index_address(table, low, INDEX_FDE) - table->frames.address;
    return read_fde(&table->frames, record_at(&table->frames, offset), entry);
}

static bool covers(const EhEntry *entry, uint64_t address)
{
    return entry->start <= address && address < entry->end;
}

bool eh_frame_find(const EhFrame *table, uint64_t address, EhEntry *entry)
{
    if (table->index_length > 0)
        return search_index(table, address, entry) && covers(entry, address);
    for (size_t position = 0; eh_frame_next(table, &position, entry);)
        if (covers(entry, address))
            return true;
    return false;
}

/* A module's segments, and where their bytes are: in IMAGE, or else mapped at their addresses. */
typedef struct {
    const Elf64_Phdr *segments;
    size_t count;
    uint64_t bias;
    const uint8_t *image;
    size_t image_size;
} Module;

/* The bytes from ADDRESS to the end of the loaded segment that holds it; none if there is no such segment. */
static EhBytes bytes_from(const Module *module, uint64_t address)
{
    for (size_t i = 0; i < module->count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        uint64_t offset = address - module->bias - segment->p_vaddr;

        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_R) || offset >= segment->p_filesz)
            continue;
        if (!module->image)
            return (EhBytes){(const uint8_t *)(uintptr_t)address, segment->p_filesz - offset, address};
        if (segment->p_offset <= module->image_size &&
            segment->p_filesz <= module->image_size - segment->p_offset)
            return (EhBytes){module->image + segment->p_offset + offset, segment->p_filesz - offset, address};
    }
    return (EhBytes){0};
}

static bool read_header(EhFrame *table, const Module *module, uint64_t address)
{
    EhBytes header = bytes_from(module, address);

    if (!header.data)
        return false;

    Cursor cursor = cursor_from(&header, 0);
    uint8_t version = cursor_u8(&cursor);
    uint8_t frames_encoding = cursor_u8(&cursor);
    uint8_t length_encoding = cursor_u8(&cursor);
    uint8_t index_encoding = cursor_u8(&cursor);
    EhBytes frames = bytes_from(module, eh_frame_read_pointer(&cursor, frames_encoding, &header));

    if (cursor.failed || version != 1 || !frames.data)
        return false;
    *table = (EhFrame){.frames = frames, .header = header};

    uint64_t length = eh_frame_read_pointer(&cursor, length_encoding, &header);
    if (index_encoding == INDEX_ENCODING && length <= cursor_left(&cursor) / INDEX_PAIR_SIZE) {
        table->index = cursor.at;
        table->index_length = length;
    }
    return true;
}

static bool locate(EhFrame *table, const Module *module)
{
    *table = (EhFrame){0};
    for (size_t i = 0; i < module->count; i++)
        if (module->segments[i].p_type == PT_GNU_EH_FRAME)
            return read_header(table, module, module->bias + module->segments[i].p_vaddr);
    return false;
}

bool eh_frame_from_module(EhFrame *table, const Elf64_Phdr *segments, size_t count, uint64_t bias)
{
    return locate(table, &(Module){.segments = segments, .count = count, .bias = bias});
}

bool eh_frame_from_file(EhFrame *table, const Elf64_Phdr *segments, size_t count, const void *image,
                        size_t size)
{
    return locate(table, &(Module){.segments = segments, .count = count, .image = image, .image_size = size});
}

static bool read_at(const EhBytes *file, uint64_t offset, void *to, size_t size)
{
    Cursor cursor = cursor_from(file, offset);
    const uint8_t *bytes = cursor_take(&cursor, size);

    return !cursor.failed && memcpy(to, bytes, size);
}

static bool find_section(const EhBytes *file, Elf64_Shdr *section)
{
    static const char WANTED[] = ".eh_frame";
    char name[sizeof WANTED];
    Elf64_Ehdr header;
    Elf64_Shdr names;

    if (!read_at(file, 0, &header, sizeof header) ||
        !read_at(file, header.e_shoff + header.e_shstrndx * sizeof names, &names, sizeof names))
        return false;
    for (size_t i = 0; i < header.e_shnum; i++)
        if (read_at(file, header.e_shoff + i * sizeof *section, section, sizeof *section) &&
            read_at(file, names.sh_offset + section->sh_name, name, sizeof name) &&
            memcmp(name, WANTED, sizeof name) == 0)
            return true;
    return false;
}

bool eh_frame_from_sections(EhFrame *table, const Elf64_Phdr *segments, size_t count, uint64_t bias,
                            const void *image, size_t size)
{
    const EhBytes file = {image, size};
    Elf64_Shdr section;

    if (!find_section(&file, &section))
        return false;

    EhBytes frames = bytes_from(&(Module){segments, count, bias}, bias + section.sh_addr);
    Cursor stored = cursor_from(&file, section.sh_offset);
    const uint8_t *bytes = cursor_take(&stored, section.sh_size);

    if (stored.failed || !frames.data || frames.size < section.sh_size ||
        memcmp(frames.data, bytes, section.sh_size) != 0)
        return false;
    frames.size = section.sh_size;
    *table = (EhFrame){.frames = frames, .header = frames};
    return true;
}

/* Shell's, since qsort allocates. Entries come nearly in order. */
static void sort_rows(EhIndexRow *rows, size_t count)
{
    for (size_t gap = count; gap > 1;) {
        gap = gap / 3 + 1;
        for (size_t i = gap; i < count; i++) {
            const EhIndexRow row = rows[i];
            size_t j = i;

            for (; j >= gap && rows[j - gap].start > row.start; j -= gap)
                rows[j] = rows[j - gap];
            rows[j] = row;
        }
    }
}

size_t eh_frame_make_index(EhFrame *table, EhIndexRow *rows, size_t room)
{
    size_t count = 0;
    EhEntry entry;

    for (size_t offset = 0; offset < table->frames.size;) {
        const Cursor record = record_at(&table->frames, offset);

        if (record.failed)
            break;
        if (read_fde(&table->frames, record, &entry) && count++ < room)
            rows[count - 1] = (EhIndexRow){(int32_t)(entry.start - table->header.address), (int32_t)offset};
        offset = (size_t)(record.end - table->frames.data);
    }
    if (count <= room) {
        sort_rows(rows, count);
        table->index = (const uint8_t *)rows;
        table->index_length = count;
    }
    return count;
}
