/* An instruction is prefixes, an opcode in one of a few maps, perhaps a ModRM byte with its address, and
 * perhaps a constant. The opcode alone says which of those follow. */
#include "binary/x86/scan.h"

#include "binary/work.h"
#include "binary/x86/decoder.h"

enum { LONGEST = 15, READ_AHEAD = 48 };
enum { MAP_BASIC, MAP_0F, MAP_0F38, MAP_0F3A, MAP_APX, MAP_MSR = 7, MAP_XOP_8, MAP_XOP_A = 10 };

/* What follows each opcode:
 *   .  nothing     b  1 byte             B  ModRM, 1 byte          j  1-byte distance   p  it is a prefix
 *   m  ModRM       w  2 bytes            Z  ModRM, 2 or 4 bytes    J  4-byte distance   r  it is REX
 *   x  invalid     z  2 or 4 bytes       D  ModRM, 4 bytes         a  an address        >  another map
 *   e  3 bytes     v  2, 4 or 8 bytes    t  ModRM, and a constant if it is TEST         W  ModRM, 2 bytes
 *   c  ModRM that can only name registers */
/* clang-format off */
static const char basic_layouts[] =
    "mmmmbzxxmmmmbzx>" "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
    "rrrrrrrrrrrrrrrr" "................" "xx>mppppzZbB...." "jjjjjjjjjjjjjjjj"
    "BZxBmmmmmmmmmmm>" "..........x....." "aaaa....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.>>BZe.w..bx." "mmmmx>x.mmmmmmmm" "jjjjbbbbJJxj...." "p.pp..tt......mm";
static const char layouts_0f[] =
    "mmmmx.....x.xm.B" "mmmmmmmmmmmmmmmm" "ccccxxxxmmmmmmmm" "......x.>x>xxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
    "JJJJJJJJJJJJJJJJ" "mmmmmmmmmmmmmmmm" "...mBmmm...mBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
/* clang-format on */

typedef struct {
    const uint8_t *at;
    bool short_operand, short_address, wide, repeated, gs, is_vector, has_rex2, in_memory, is_relative;
    /* A word each. GCC would test narrower ones in one load, which stalls until their stores are done. */
    uint64_t map, opcode, modrm;
    int displacement_size;
    int64_t displacement, constant;
} Reader;

static inline int64_t take(Reader *reader, int size)
{
    uint64_t word;
    int unused = 64 - 8 * size;

    memcpy(&word, reader->at, sizeof word);
    reader->at += size;
    return (int64_t)(word << unused) >> unused;
}

static inline void read_prefixes(Reader *reader)
{
    for (const uint8_t *limit = reader->at + LONGEST; reader->at < limit; reader->at++) {
        uint8_t byte = *reader->at;

        if (basic_layouts[byte] != 'p' && basic_layouts[byte] != 'r')
            return;
        reader->wide = (byte & 0xf8) == 0x48;
        reader->short_operand |= byte == 0x66;
        reader->short_address |= byte == 0x67;
        reader->repeated |= (byte & 0xfe) == 0xf2;
        reader->gs |= byte == 0x65;
    }
}

/* APX's prefix for more registers, which chooses one of the first two maps. */
static inline char read_rex2_opcode(Reader *reader)
{
    const uint8_t bits = *reader->at++;

    reader->has_rex2 = true;
    reader->wide = bits & 0x08;
    reader->map = bits & 0x80 ? MAP_0F : MAP_BASIC;
    reader->opcode = *reader->at++;

    const char layout = (reader->map == MAP_0F ? layouts_0f : basic_layouts)[reader->opcode];
    return strchr("pr>jJa", layout) ? 'x' : layout;
}

/* APX's forms of integer instructions. Those with a constant have kept their opcodes, but for SHLD and SHRD.
 */
static inline char apx_layout(Reader *reader, uint8_t second_payload)
{
    const char layout = basic_layouts[reader->opcode];

    reader->wide = second_payload & 0x80;
    reader->short_operand = (second_payload & 3) == 1;
    if (reader->opcode == 0x24 || reader->opcode == 0x2c)
        return 'B';
    return layout == 'B' || layout == 'Z' || layout == 't' ? layout : 'm';
}

static inline char read_escaped_opcode(Reader *reader, uint64_t escape)
{
    const uint8_t *at = reader->at;

    if (escape == 0xd5)
        return read_rex2_opcode(reader);
    if (escape == 0x8f && (at[0] & 0x1f) < MAP_XOP_8)
        return 'm'; /* POP */
    reader->is_vector = escape != 0x0f;
    if (escape == 0x0f) {
        reader->map = at[0] == 0x38 ? MAP_0F38 : at[0] == 0x3a ? MAP_0F3A : MAP_0F;
        at += reader->map != MAP_0F;
    } else {
        reader->map = escape == 0xc5 ? MAP_0F : at[0] & (escape == 0x62 ? 0x07 : 0x1f);
        at += escape == 0xc5 ? 1 : escape == 0x62 ? 3 : 2;
    }
    reader->opcode = *at;
    reader->at = at + 1;
    if (reader->map == MAP_0F && !reader->is_vector)
        return reader->opcode == 0x78 && (reader->short_operand || reader->repeated) ? 'W' : layouts_0f[*at];
    if (reader->map == MAP_0F)
        return reader->opcode == 0x77 ? '.' : layouts_0f[*at] == 'B' ? 'B' : 'm';
    if (reader->map == MAP_0F3A || reader->map == MAP_XOP_8)
        return 'B';
    if (reader->map == MAP_APX)
        return apx_layout(reader, at[-2]);
    return reader->map == MAP_XOP_A || reader->map == MAP_MSR ? 'D' : 'm';
}

static inline void read_modrm(Reader *reader)
{
    reader->modrm = *reader->at++;

    int mode = (int)reader->modrm >> 6, base = (int)reader->modrm & 7;
    if (mode == 3)
        return;
    reader->in_memory = true;
    reader->is_relative = mode == 0 && base == 5;
    if (base == 4)
        base = *reader->at++ & 7;
    reader->displacement_size = mode == 2 || (mode == 0 && base == 5) ? 4 : mode;
    if (reader->displacement_size == 4)
        reader->displacement = take(reader, 4);
    else
        reader->at += mode;
}

static inline int modrm_extension(const Reader *reader)
{
    return (int)reader->modrm >> 3 & 7;
}

/* Returns the size of the constant. */
static inline int read_operands(Reader *reader, char layout)
{
    static const struct {
        bool has_modrm;
        uint8_t size;
    } layouts[128] = {
        ['m'] = {true, 0},  ['t'] = {true, 0},  ['B'] = {true, 1},  ['W'] = {true, 2},  ['Z'] = {true, 4},
        ['D'] = {true, 4},  ['b'] = {false, 1}, ['j'] = {false, 1}, ['c'] = {false, 1}, ['w'] = {false, 2},
        ['e'] = {false, 3}, ['z'] = {false, 4}, ['v'] = {false, 4}, ['J'] = {false, 4}, ['a'] = {false, 8},
    };
    int size = layouts[(int)layout].size;

    if (layouts[(int)layout].has_modrm)
        read_modrm(reader);
    if (layout == 't' && modrm_extension(reader) < 2)
        size = reader->opcode & 1 ? 4 : 1;
    if (size < 4)
        return size;
    if (layout == 'a') {
        reader->in_memory = true;
        return reader->short_address ? 4 : 8;
    }
    if (reader->wide)
        return layout == 'v' ? 8 : 4;
    return reader->short_operand && layout != 'J' && layout != 'D' ? 2 : 4;
}

static inline ScanKind basic_kind(const Reader *reader, const uint8_t *start)
{
    static const uint8_t kinds[256] = {
        [0x70 ... 0x7f] = SCAN_BRANCH,
        [0xe0 ... 0xe3] = SCAN_BRANCH,
        [0x8d] = SCAN_TAKE_ADDRESS,
        [0xc2 ... 0xc3] = SCAN_END,
        [0xca ... 0xcb] = SCAN_END,
        [0xcc] = SCAN_FILLER,
        [0xe8] = SCAN_CALL,
        [0xe9] = SCAN_JUMP,
        [0xeb] = SCAN_JUMP,
        [0xf4] = SCAN_END,
    };
    static const uint8_t kinds_ff[8] = {[2 ... 3] = SCAN_CALL, [4 ... 5] = SCAN_JUMP};

    if (reader->opcode == 0xff)
        return kinds_ff[modrm_extension(reader)];
    if (reader->opcode == 0xc7 && reader->modrm == 0xf8)
        return SCAN_BRANCH; /* XBEGIN */
    if (reader->opcode == 0x90)
        return *start == 0x90 || (*start == 0x66 && start[1] == 0x90) ? SCAN_FILLER : SCAN_PLAIN;
    return kinds[reader->opcode];
}

static inline ScanKind kind_0f(const Reader *reader)
{
    switch (reader->opcode) {
    case 0x80 ... 0x8f:
        return SCAN_BRANCH;
    case 0x0b:
    case 0xb9:
    case 0xff:
        return SCAN_END;
    case 0x1e:
        return reader->repeated && reader->modrm == 0xfa ? SCAN_MARKER : SCAN_PLAIN;
    case 0x1f:
        return SCAN_FILLER;
    default:
        return SCAN_PLAIN;
    }
}

static inline bool may_compute(const Reader *reader)
{
    static const bool candidates[][256] = {
        [MAP_BASIC] = {[0xd8 ... 0xda] = true, [0xdc] = true, [0xde] = true},
        [MAP_0F] = {[0x51 ... 0x53] = true,
                    [0x58 ... 0x59] = true,
                    [0x5c ... 0x5f] = true,
                    [0x7c ... 0x7d] = true,
                    [0xd0] = true},
        [MAP_0F38] = {[0x4c ... 0x4f] = true, [0x96 ... 0xbf] = true, [0xca ... 0xcd] = true},
        [MAP_0F3A] = {[0x40 ... 0x41] = true, [0x50 ... 0x51] = true, [0x5c ... 0x7f] = true},
    };

    return reader->map < G_N_ELEMENTS(candidates) && candidates[reader->map][reader->opcode];
}

/* Through a prefix, or by MOV, POP, LGS, RDGSBASE or WRGSBASE. */
static inline bool uses_counter_base(const Reader *reader, ScanKind kind)
{
    if (reader->gs && reader->in_memory)
        return kind != SCAN_FILLER && kind != SCAN_TAKE_ADDRESS;
    if (reader->map == MAP_BASIC)
        return reader->opcode == 0x8e && modrm_extension(reader) == 5;
    if (reader->map != MAP_0F || reader->is_vector)
        return false;
    return reader->opcode == 0xa9 || reader->opcode == 0xb5 ||
           (reader->opcode == 0xae && reader->repeated && (reader->modrm & 0xe8) == 0xc8);
}

/* The reader is before the constant. In 3DNow! that is the opcode. */
static inline uint64_t form_of(const Reader *reader, const uint8_t *start)
{
    size_t size = (size_t)(reader->at - start - reader->displacement_size);
    uint64_t word;

    if (size > sizeof word || (reader->map == MAP_0F && reader->opcode == 0x0f))
        return 0;
    memcpy(&word, start, sizeof word);
    return word & UINT64_MAX >> 8 * (sizeof word - size);
}

/* BYTES can be read far beyond the instruction's end. */
static inline void scan_bytes(const uint8_t *bytes, uint64_t address, Scan *scan)
{
    Reader reader = {bytes};

    read_prefixes(&reader);
    reader.opcode = *reader.at++;

    char layout = basic_layouts[reader.opcode];
    if (layout == '>')
        layout = read_escaped_opcode(&reader, reader.opcode);

    int constant_size = read_operands(&reader, layout);
    uint64_t form = form_of(&reader, bytes);
    if (constant_size > 0)
        reader.constant = take(&reader, constant_size);

    ScanKind kind = layout == 'x'             ? SCAN_INVALID
                    : reader.is_vector        ? SCAN_PLAIN
                    : reader.map == MAP_BASIC ? basic_kind(&reader, bytes)
                    : reader.map == MAP_0F    ? kind_0f(&reader)
                                              : SCAN_PLAIN;
    uint64_t end = address + (uint64_t)(reader.at - bytes);
    bool is_direct = kind == SCAN_BRANCH || layout == 'j' || layout == 'J';

    *scan = (Scan){
        .target = is_direct ? end + (uint64_t)reader.constant : 0,
        .operand = reader.is_relative ? end + (uint64_t)reader.displacement : 0,
        .numbers = {reader.is_relative ? 0 : (uint64_t)reader.displacement,
                    is_direct || constant_size < 4 ? 0 : (uint64_t)reader.constant},
        .form = form,
        .size = (uint8_t)(reader.at - bytes),
        .kind = (uint8_t)kind,
        .may_compute = may_compute(&reader),
        .uses_counter_base = uses_counter_base(&reader, kind),
        .is_extended = reader.is_vector || reader.has_rex2 || reader.map > MAP_0F,
    };
}

void scan_instruction(const Code *code, uint64_t address, Scan *scan)
{
    const uint8_t *bytes = code->bytes + (address - code->address);
    uint64_t left = code->address + code->size - address;
    uint8_t tail[READ_AHEAD];

    if (left < sizeof tail) {
        memset(tail, 0, sizeof tail);
        bytes = memcpy(tail, bytes, left);
    }
    scan_bytes(bytes, address, scan);
    if (scan->kind == SCAN_INVALID || scan->size > MIN(left, LONGEST))
        *scan = (Scan){.size = 1, .kind = SCAN_INVALID};
}

bool scan_computes(const Code *code, uint64_t address, const Scan *scan)
{
    if (!scan->may_compute && !scan->is_extended)
        return false;

    Work work = *x86_take_work(
        &(Block){address, address + scan->size, code->bytes + (address - code->address)}, &address);
    return work.sp_flops + work.dp_flops + work.unknown > 0;
}

void *scan_memo(GPrivate *table, size_t size, const Scan *scan)
{
    enum { SLOT_BITS = 14 };
    char *slots = g_private_get(table);

    if (!slots) {
        slots = g_malloc0(size << SLOT_BITS);
        g_private_set(table, slots);
    }
    return slots + size * (scan->form * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS));
}
