/* libdw inflates every debug section when it opens a file, with zlib. For the C library that takes longer
 * than all the rest of a short run. So if a file is compressed, libdw gets a small ELF file made in memory,
 * with only the sections that tell of lines and functions, inflated by libdeflate. */
#include "binary/dwarf/dwarf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "format/cursor.h"

static const char *const WANTED[] = {"info",        "abbrev", "line",   "line_str", "str",
                                     "str_offsets", "addr",   "ranges", "rnglists"};

enum {
    FIRST_WANTED = 2, /* after the null section and the names */
    SECTION_COUNT = FIRST_WANTED + G_N_ELEMENTS(WANTED),
    NAME_SIZE = 24,
    DEFLATE_RATIO_LIMIT = 1032,
};

typedef enum { STORED, DEFLATED, OTHERWISE_COMPRESSED } Packing;

typedef struct {
    Cursor bytes;
    uint64_t size; /* when inflated */
    Packing packing;
} Section;

/* The start of the file that we make. */
typedef struct {
    Elf64_Ehdr file;
    Elf64_Shdr sections[SECTION_COUNT];
    char names[SECTION_COUNT][NAME_SIZE];
} Headers;

static int wanted_index(const char *name)
{
    if (!name || !(g_str_has_prefix(name, ".debug_") || g_str_has_prefix(name, ".zdebug_")))
        return -1;
    for (size_t i = 0; i < G_N_ELEMENTS(WANTED); i++)
        if (strcmp(strchr(name, '_') + 1, WANTED[i]) == 0)
            return (int)i;
    return -1;
}

static Section read_section(const Elf_Data *raw, const GElf_Shdr *header, const char *name)
{
    Section section = {cursor_over(raw->d_buf, raw->d_size), raw->d_size, STORED};

    if (header->sh_flags & SHF_COMPRESSED) {
        section.packing =
            cursor_uint(&section.bytes, 4) == ELFCOMPRESS_ZLIB ? DEFLATED : OTHERWISE_COMPRESSED;
        cursor_uint(&section.bytes, 4); /* reserved */
        section.size = cursor_uint(&section.bytes, 8);
        cursor_uint(&section.bytes, 8); /* alignment */
    } else if (g_str_has_prefix(name, ".z")) {
        section.packing = DEFLATED;
        cursor_uint(&section.bytes, 4); /* "ZLIB" */
        section.size = __builtin_bswap64(cursor_uint(&section.bytes, 8));
    }
    return section;
}

/* Fills in SECTIONS, and returns the hardest packing among them. */
static Packing find_sections(Elf *elf, Section *sections)
{
    Packing packing = STORED;
    size_t names = 0;
    GElf_Shdr header;

    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        int index = wanted_index(name);
        const Elf_Data *raw = index < 0 ? NULL : elf_rawdata(section, NULL);

        if (raw && raw->d_buf) {
            sections[index] = read_section(raw, &header, name);
            packing = MAX(packing, sections[index].packing);
        }
    }
    return packing;
}

static bool unpack(const Section *section, void *to)
{
    if (section->packing == STORED) {
        memcpy(to, section->bytes.at, section->size);
        return true;
    }

    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool done =
        inflater && libdeflate_zlib_decompress(inflater, section->bytes.at, cursor_left(&section->bytes), to,
                                               section->size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return done;
}

static void start_headers(Headers *headers)
{
    headers->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(Headers, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTION_COUNT,
        .e_shstrndx = 1,
    };
    headers->sections[1] = (Elf64_Shdr){
        .sh_type = SHT_STRTAB, .sh_offset = offsetof(Headers, names), .sh_size = sizeof headers->names};
}

static bool make_inflated(DwarfFile *file, const Section *sections, GError **error)
{
    size_t size = sizeof(Headers), offset = size;

    for (size_t i = 0; i < G_N_ELEMENTS(WANTED); i++) {
        if (sections[i].size / DEFLATE_RATIO_LIMIT > cursor_left(&sections[i].bytes))
            return fail(error, "the compressed section .debug_%s is damaged", WANTED[i]);
        size += sections[i].size;
    }

    Headers *headers = file->bytes =
        g_try_malloc0(size + 1); /* the last string ends, whatever the file says */
    if (!headers)
        return fail(error, "there is no memory for its %zu bytes", size);
    start_headers(headers);
    for (size_t i = 0; i < G_N_ELEMENTS(WANTED); offset += sections[i++].size) {
        if (sections[i].size == 0)
            continue;
        if (!unpack(&sections[i], (char *)file->bytes + offset))
            return fail(error, "the compressed section .debug_%s is damaged", WANTED[i]);
        g_snprintf(headers->names[FIRST_WANTED + i], NAME_SIZE, ".debug_%s", WANTED[i]);
        headers->sections[FIRST_WANTED + i] = (Elf64_Shdr){.sh_name = (FIRST_WANTED + i) * NAME_SIZE,
                                                           .sh_type = SHT_PROGBITS,
                                                           .sh_offset = offset,
                                                           .sh_size = sections[i].size};
    }
    file->size = size;
    file->elf = elf_memory(file->bytes, size);
    return true;
}

static Cursor bytes_of(const Section *sections, const char *name)
{
    const Section *section = &sections[wanted_index(name)];

    return section->size > 0 ? section->bytes : cursor_over("", 0);
}

static bool begin(DwarfFile *file, Elf *elf, GError **error)
{
    Section sections[G_N_ELEMENTS(WANTED)] = {0};

    file->dwarf =
        dwarf_begin_elf(elf, DWARF_C_READ, NULL); /* it undoes, in place, what compression it knows */
    if (find_sections(elf, sections) != STORED)
        return fail(error, "it is compressed with zstd, which needs elfutils 0.189, or in an unknown way");
    if (!file->dwarf)
        return fail(error, "%s", dwarf_errmsg(-1));
    file->lines = (LineSections){bytes_of(sections, ".debug_line"), bytes_of(sections, ".debug_str"),
                                 bytes_of(sections, ".debug_line_str")};
    return true;
}

/* libdw cannot be told a directory. It takes that of the descriptor which the Elf was read from, so once it
 * has been read, the descriptor is made to stand for ANCHOR. */
static bool begin_beside(DwarfFile *file, int descriptor, int anchor, GError **error)
{
    if (descriptor < 0 || anchor < 0 ||
        write(descriptor, file->bytes, file->size + 1) != (ssize_t)file->size + 1)
        return fail(error, "%s", g_strerror(errno));
    elf_end(file->elf);
    g_clear_pointer(&file->bytes, g_free);
    file->elf = elf_begin(descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);
    if (!file->elf || !elf_rawfile(file->elf, NULL) || dup3(anchor, descriptor, O_CLOEXEC) < 0)
        return fail(error, "%s", elf_errmsg(-1));

    const bool done = begin(file, file->elf, error);

    elf_cntl(file->elf, ELF_C_FDDONE);
    return done;
}

DwarfFile *dwarf_file_open(Elf *elf, const char *anchor, GError **error)
{
    g_autoptr(DwarfFile) file = g_new0(DwarfFile, 1);
    Section sections[G_N_ELEMENTS(WANTED)] = {0};

    if ((find_sections(elf, sections) == DEFLATED || anchor) && !make_inflated(file, sections, error))
        return NULL;
    if (!anchor)
        return begin(file, file->elf ?: elf, error) ? g_steal_pointer(&file) : NULL;

    const int descriptor = memfd_create("dwarf", MFD_CLOEXEC), beside = open(anchor, O_PATH | O_CLOEXEC);
    const bool done = begin_beside(file, descriptor, beside, error);

    close(descriptor);
    close(beside);
    return done ? g_steal_pointer(&file) : NULL;
}

void dwarf_file_free(DwarfFile *file)
{
    if (!file)
        return;
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    g_free(file->bytes);
    g_free(file);
}
