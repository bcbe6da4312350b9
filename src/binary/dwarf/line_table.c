/* DWARF 5, section 6.2. libdw has a reader too, but it sorts the rows of all sequences together. The linker
 * leaves the sequences of dropped functions at address 0, from where they reach into real code and would lend
 * it their lines. libdw also keeps the files' checksums to itself. */
#include "binary/dwarf/line_table.h"

#include <dwarf.h>

#include "base/sorted.h"
#include "binary/dwarf/ranges.h"

typedef struct {
    const LineSections *sections;
    const Image *image;
    LineTable *table;

    /* From the header. */
    unsigned version, offset_size, instruction_size, line_range, opcode_base;
    int line_base;
    const uint8_t *operand_counts;

    /* The state machine. Lines may wrap on the way. */
    uint64_t address, file, line, column;
    unsigned first_row; /* of the open sequence */
} Reader;

typedef struct {
    unsigned first, count;
} Run;

typedef struct {
    const char *text;
    const uint8_t *md5;
    uint64_t number;
} Value;

static Value read_string_in(Cursor section, Cursor *cursor, unsigned offset_size)
{
    cursor_take(&section, cursor_uint(cursor, offset_size));

    const char *text = cursor_string(&section);
    if (section.failed)
        cursor_fail(cursor);
    return (Value){.text = text};
}

static Value read_value(const Reader *reader, Cursor *cursor, uint64_t form)
{
    switch (form) {
    case DW_FORM_string:
        return (Value){.text = cursor_string(cursor)};
    case DW_FORM_strp:
        return read_string_in(reader->sections->strings, cursor, reader->offset_size);
    case DW_FORM_line_strp:
        return read_string_in(reader->sections->line_strings, cursor, reader->offset_size);
    case DW_FORM_udata:
        return (Value){.number = cursor_uleb(cursor)};
    case DW_FORM_data1:
        return (Value){.number = cursor_u8(cursor)};
    case DW_FORM_data2:
        return (Value){.number = cursor_uint(cursor, 2)};
    case DW_FORM_data4:
        return (Value){.number = cursor_uint(cursor, 4)};
    case DW_FORM_data8:
        return (Value){.number = cursor_uint(cursor, 8)};
    case DW_FORM_data16:
        return (Value){.md5 = cursor_take(cursor, LINE_MD5_SIZE)};
    case DW_FORM_block:
        cursor_take(cursor, cursor_uleb(cursor));
        return (Value){0};
    default:
        cursor_fail(cursor);
        return (Value){0};
    }
}

static const char *directory_named(const GArray *directories, uint64_t index)
{
    return index > 0 && index < directories->len ? g_array_index(directories, LineFile, index).name : NULL;
}

/* A list of DWARF 5: the layout of an entry, then the entries. */
static void read_entries(const Reader *reader, Cursor *header, GArray *entries, const GArray *directories)
{
    unsigned fields = cursor_u8(header);
    const Cursor layout = *header;

    for (unsigned i = 0; i < 2 * fields; i++)
        cursor_uleb(header);
    for (uint64_t left = cursor_uleb(header); left > 0 && fields > 0 && !header->failed; left--) {
        Cursor field = layout;
        LineFile entry = {0};

        for (unsigned i = 0; i < fields; i++) {
            uint64_t content = cursor_uleb(&field);
            Value value = read_value(reader, header, cursor_uleb(&field));

            if (content == DW_LNCT_path)
                entry.name = value.text;
            else if (content == DW_LNCT_directory_index)
                entry.directory = directory_named(directories, value.number);
            else if (content == DW_LNCT_MD5)
                entry.md5 = value.md5;
        }
        if (!header->failed)
            g_array_append_val(entries, entry);
    }
}

static void read_files(const Reader *reader, Cursor *header)
{
    g_autoptr(GArray) directories = g_array_new(FALSE, TRUE, sizeof(LineFile));
    GArray *files = reader->table->files;
    LineFile entry = {0};

    if (reader->version >= 5) {
        read_entries(reader, header, directories, directories);
        read_entries(reader, header, files, directories);
        return;
    }
    g_array_set_size(directories, 1); /* both lists count from 1 */
    g_array_set_size(files, 1);
    while (*(entry.name = cursor_string(header)))
        g_array_append_val(directories, entry);
    while (*(entry.name = cursor_string(header))) {
        entry.directory = directory_named(directories, cursor_uleb(header));
        cursor_uleb(header); /* time */
        cursor_uleb(header); /* size */
        g_array_append_val(files, entry);
    }
}

/* Leaves UNIT at the program. */
static bool read_header(Reader *reader, Cursor *unit)
{
    reader->version = (unsigned)cursor_uint(unit, 2);
    if (reader->version < 2 || reader->version > 5)
        return false;
    if (reader->version >= 5)
        cursor_take(unit, 2); /* the sizes of an address and of a segment */

    Cursor header = cursor_part(unit, cursor_uint(unit, reader->offset_size));
    reader->instruction_size = cursor_u8(&header);
    cursor_take(&header, reader->version >= 4 ? 2 : 1); /* operations in an instruction; default is_stmt */
    reader->line_base = (int)cursor_u8(&header);
    reader->line_base -= reader->line_base > INT8_MAX ? 256 : 0;
    reader->line_range = cursor_u8(&header);
    reader->opcode_base = cursor_u8(&header);
    reader->operand_counts = cursor_take(&header, (uint64_t)reader->opcode_base - 1);
    read_files(reader, &header);
    return !header.failed && reader->line_range > 0;
}

static void start_sequence(Reader *reader)
{
    reader->address = reader->column = 0;
    reader->file = reader->line = 1;
    reader->first_row = reader->table->rows->len;
}

static int int_or_zero(uint64_t number)
{
    return (uint32_t)number <= INT_MAX ? (int)(uint32_t)number : 0;
}

static void add_row(Reader *reader)
{
    LineRow row = {reader->address, (uint32_t)reader->file, int_or_zero(reader->line),
                   int_or_zero(reader->column)};

    g_array_append_val(reader->table->rows, row);
}

static void end_sequence(Reader *reader)
{
    GArray *rows = reader->table->rows;
    Run run = {reader->first_row, rows->len - reader->first_row};
    uint64_t start = run.count > 0 ? g_array_index(rows, LineRow, run.first).address : reader->address;

    if (start < reader->address && image_code_at(reader->image, start))
        g_array_append_val(reader->table->sequences,
                           ((Range){start, reader->address, g_memdup2(&run, sizeof run)}));
    else
        g_array_set_size(rows, run.first);
    start_sequence(reader);
}

static void run_extended(Reader *reader, Cursor *program)
{
    Cursor operands = cursor_part(program, cursor_uleb(program));
    unsigned opcode = cursor_u8(&operands);

    if (opcode == DW_LNE_end_sequence)
        end_sequence(reader);
    else if (opcode == DW_LNE_set_address)
        reader->address = cursor_uint(&operands, MIN(cursor_left(&operands), sizeof reader->address));
}

static void advance(Reader *reader, uint64_t instructions)
{
    reader->address += instructions * reader->instruction_size;
}

static void run_standard(Reader *reader, Cursor *program, unsigned opcode)
{
    switch (opcode) {
    case DW_LNS_copy:
        add_row(reader);
        break;
    case DW_LNS_advance_pc:
        advance(reader, cursor_uleb(program));
        break;
    case DW_LNS_advance_line:
        reader->line += (uint64_t)cursor_sleb(program);
        break;
    case DW_LNS_set_file:
        reader->file = cursor_uleb(program);
        break;
    case DW_LNS_set_column:
        reader->column = cursor_uleb(program);
        break;
    case DW_LNS_const_add_pc:
        advance(reader, (UINT8_MAX - reader->opcode_base) / reader->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        reader->address += cursor_uint(program, 2);
        break;
    default:
        for (unsigned i = 0; i < reader->operand_counts[opcode - 1]; i++)
            cursor_uleb(program);
    }
}

static bool run_program(Reader *reader, Cursor *program)
{
    start_sequence(reader);
    while (cursor_left(program) > 0) {
        unsigned opcode = cursor_u8(program), special = opcode - reader->opcode_base;

        if (opcode >= reader->opcode_base) {
            advance(reader, special / reader->line_range);
            reader->line += (uint64_t)(reader->line_base + (int)(special % reader->line_range));
            add_row(reader);
        } else if (opcode == 0) {
            run_extended(reader, program);
        } else {
            run_standard(reader, program, opcode);
        }
    }
    return !program->failed && reader->first_row == reader->table->rows->len;
}

LineTable *line_table_read(const LineSections *sections, uint64_t offset, const Image *image)
{
    LineTable *table = g_new0(LineTable, 1);
    Reader reader = {sections, image, table, .offset_size = 4};
    Cursor section = sections->lines;

    table->files = g_array_new(FALSE, TRUE, sizeof(LineFile));
    table->rows = g_array_new(FALSE, FALSE, sizeof(LineRow));
    table->sequences = ranges_new();

    cursor_take(&section, offset);
    uint64_t size = cursor_uint(&section, reader.offset_size);
    if (size == UINT32_MAX) { /* 64-bit DWARF */
        reader.offset_size = 8;
        size = cursor_uint(&section, reader.offset_size);
    }

    Cursor unit = cursor_part(&section, size);
    table->damaged = !read_header(&reader, &unit) || !run_program(&reader, &unit);
    ranges_sort(table->sequences);
    return table;
}

void line_table_free(LineTable *table)
{
    for (unsigned i = 0; i < table->sequences->len; i++)
        g_free(g_array_index(table->sequences, Range, i).owner);
    g_array_unref(table->sequences);
    g_array_unref(table->rows);
    g_array_unref(table->files);
    g_free(table);
}

static const LineRow *last_row_in(const LineTable *table, const Run *run, uint64_t address)
{
    const LineRow *rows = &g_array_index(table->rows, LineRow, run->first);
    int count = SORTED_UP_TO(rows, run->count, address, address);

    return rows + MAX(count - 1, 0);
}

const LineRow *line_table_row_at(const LineTable *table, uint64_t address)
{
    const Run *run = ranges_owner_at(table->sequences, address);

    return run ? last_row_in(table, run, address) : NULL;
}

const LineRow *line_table_first_row_at(const LineTable *table, uint64_t address)
{
    const Run *run = ranges_owner_at(table->sequences, address);

    if (!run)
        return NULL;

    const LineRow *row = last_row_in(table, run, address);
    while (row > &g_array_index(table->rows, LineRow, run->first) && row[-1].address == row->address)
        row--;
    return row;
}

bool line_table_hides(const LineTable *table, uint64_t address, int line)
{
    const Range *all = (const Range *)table->sequences->data;
    const int count = (int)table->sequences->len, first = SORTED_FROM(all, count, start, address);
    unsigned least = UINT_MAX;
    int nearest = first;

    for (int i = first; i < count && all[i].start == address; i++) {
        const Run *run = all[i].owner;
        const unsigned distance =
            (unsigned)g_array_index(table->rows, LineRow, run->first).line - (unsigned)line;

        if (distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return nearest != first;
}
