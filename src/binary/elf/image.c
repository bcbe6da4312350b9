#include "binary/elf/image.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/host.h"
#include "base/array.h"
#include "base/error.h"
#include "binary/instruction_set.h"
#include "unwind/cfi.h"

static bool holds(const Image *image, uint64_t offset, uint64_t size)
{
    return offset <= image->size && size <= image->size - offset;
}

static bool is_truncated(const Image *image, const GElf_Ehdr *header)
{
    if (!holds(image, header->e_phoff, gelf_fsize(image->elf, ELF_T_PHDR, header->e_phnum, EV_CURRENT)))
        return true;
    /* Section headers come last in a file. Segments prove less: a debug file's describe another file. */
    if (header->e_shoff)
        return !holds(image, header->e_shoff,
                      gelf_fsize(image->elf, ELF_T_SHDR, header->e_shnum, EV_CURRENT));
    ARRAY_FOR_EACH(const Elf64_Phdr, segment, image->segments)
        if (segment->p_type == PT_LOAD && !holds(image, segment->p_offset, segment->p_filesz))
            return true;
    return false;
}

/* What keeps us from reading the image, or NULL. */
static const char *find_fault(Image *image)
{
    GElf_Ehdr header;

    if (image->size < SELFMAG || memcmp(image->bytes, ELFMAG, SELFMAG) != 0)
        return "it is not an ELF file";
    if (!gelf_getehdr(image->elf, &header))
        return "its ELF header is truncated or damaged";

    const Architecture *known = architecture_of_elf(header.e_machine);

    image->is_foreign =
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB || !known;
    image->architecture = image->is_foreign ? &HOST_ARCHITECTURE : known;
    image->isa = instruction_set_of(image->architecture);
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
        return "it is neither an executable nor a shared library";
    image->is_fixed = header.e_type == ET_EXEC;
    image->is_truncated = is_truncated(image, &header);
    if (image->is_truncated)
        return "it is truncated";
    return image->segments->len == 0 ? "its program headers are missing or damaged" : NULL;
}

static void add_code(Image *image, uint64_t address, uint64_t offset, uint64_t size)
{
    if (!holds(image, offset, size) || address + size <= address)
        return;
    ARRAY_FOR_EACH(const Code, other, image->code)
        if (address < other->address + other->size && other->address < address + size)
            return;
    g_array_append_val(image->code, ((Code){address, size, image->bytes + offset, image->isa}));
}

static void find_code(Image *image)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
            (header.sh_flags & SHF_EXECINSTR))
            add_code(image, header.sh_addr, header.sh_offset, header.sh_size);
    if (elf_nextscn(image->elf, NULL))
        return;
    ARRAY_FOR_EACH(const Elf64_Phdr, segment, image->segments)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            add_code(image, segment->p_vaddr, segment->p_offset, segment->p_filesz);
}

char *image_hexadecimal(const void *bytes, ssize_t size)
{
    if (size <= 0)
        return NULL;

    GString *text = g_string_new(NULL);
    for (ssize_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(text, FALSE);
}

char *image_read_build_id(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

    return image_hexadecimal(bytes, size);
}

static EhFrame find_eh_frame(const Image *image)
{
    EhFrame table;
    GElf_Shdr header;

    /* A static executable has no .eh_frame_hdr, and some linkers end .eh_frame without a terminator. */
    eh_frame_from_file(&table, (const void *)image->segments->data, image->segments->len, image->bytes,
                       image->size);
    if (image_section_named(image, ".eh_frame", &header)) {
        Cursor bytes = image_section_bytes(image, &header);

        table.frames = (EhBytes){bytes.at, cursor_left(&bytes), header.sh_addr};
    }
    return table;
}

static bool read_headers(Image *image, const char *name, GError **error)
{
    GElf_Phdr segment;

    image->name = g_strdup(name);
    if (!image->elf)
        return fail(error, "cannot read %s: it is truncated or damaged (%s)", name, elf_errmsg(-1));
    image->bytes = (const uint8_t *)elf_rawfile(image->elf, &image->size);
    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++)
        g_array_append_val(image->segments, segment);

    const char *fault = find_fault(image);
    if (fault)
        return fail(error, "cannot read %s: %s", name, fault);
    find_code(image);
    if (!image->is_foreign)
        image->unwind = find_eh_frame(image);
    image->build_id = image_read_build_id(image->elf);
    return true;
}

static Image *image_new(void)
{
    Image *image = g_new0(Image, 1);

    elf_version(EV_CURRENT);
    image->segments = g_array_new(FALSE, FALSE, sizeof(Elf64_Phdr));
    image->code = g_array_new(FALSE, FALSE, sizeof(Code));
    return image;
}

static bool open_file(Image *image, const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO must not block */
    struct stat status;

    if (fd < 0)
        return fail_errno(error, "cannot read %s", path);

    const bool is_regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    if (is_regular) {
        image->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
        elf_cntl(image->elf, ELF_C_FDREAD); /* reads the file only if it could not be mapped */
    }
    close(fd);
    return is_regular ? read_headers(image, path, error)
                      : fail(error, "cannot read %s: it is not a regular file", path);
}

Image *image_open(const char *path, GError **error)
{
    g_autoptr(Image) image = image_new();

    return open_file(image, path, error) ? g_steal_pointer(&image) : NULL;
}

/* Makes the headers in BYTES describe no more than is there. */
static void cut_headers(uint8_t *bytes, const Image *cut)
{
    Elf64_Ehdr *header = (Elf64_Ehdr *)bytes;
    uint64_t table = header->e_phoff;

    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    for (unsigned i = 0; i < cut->segments->len && holds(cut, table, (i + 1) * sizeof(Elf64_Phdr)); i++) {
        Elf64_Phdr segment = g_array_index(cut->segments, Elf64_Phdr, i);

        segment.p_offset = MIN(segment.p_offset, cut->size);
        segment.p_filesz = MIN(segment.p_filesz, cut->size - segment.p_offset);
        memcpy(bytes + table + i * sizeof segment, &segment, sizeof segment);
    }
}

Image *image_salvage(const char *path, GError **error)
{
    g_autoptr(Image) cut = image_new();

    if (open_file(cut, path, error))
        return g_steal_pointer(&cut);
    if (!cut->is_truncated || cut->is_foreign)
        return NULL;

    g_autoptr(Image) image = image_new();
    image->copy = g_memdup2(cut->bytes, cut->size);
    cut_headers(image->copy, cut);
    image->elf = elf_memory(image->copy, cut->size);
    if (!read_headers(image, path, NULL) || image->code->len == 0)
        return NULL;
    g_clear_error(error);
    image->is_truncated = true;
    return g_steal_pointer(&image);
}

Image *image_from_memory(const void *bytes, size_t size, const char *name, GError **error)
{
    g_autoptr(Image) image = image_new();

    image->copy = g_memdup2(bytes, size);
    image->elf = elf_memory(image->copy, size);
    return read_headers(image, name, error) ? g_steal_pointer(&image) : NULL;
}

void image_free(Image *image)
{
    if (!image)
        return;
    elf_end(image->elf);
    g_array_unref(image->segments);
    g_array_unref(image->code);
    g_free(image->build_id);
    g_free(image->name);
    g_free(image->copy);
    g_free(image);
}

Elf_Scn *image_section_named(const Image *image, const char *name, GElf_Shdr *header)
{
    size_t names;

    if (elf_getshdrstrndx(image->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(image->elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

Elf_Scn *image_section_of_type(const Image *image, uint32_t type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

Cursor image_section_bytes(const Image *image, const GElf_Shdr *header)
{
    if (!holds(image, header->sh_offset, header->sh_size))
        return (Cursor){.at = image->bytes, .end = image->bytes, .failed = true};
    return cursor_over(image->bytes + header->sh_offset, header->sh_size);
}

const Code *image_code_at(const Image *image, uint64_t address)
{
    ARRAY_FOR_EACH(const Code, code, image->code)
        if (address - code->address < code->size)
            return code;
    return NULL;
}

Code image_code_between(const Image *image, uint64_t start, uint64_t end)
{
    const Code *section = image_code_at(image, start);

    if (!section || end < start)
        return (Code){.address = start, .isa = image->isa};

    uint64_t offset = start - section->address;
    return code_part(section, start, MIN(end - start, section->size - offset));
}

bool image_next_code(const Image *image, uint64_t *address)
{
    uint64_t next = UINT64_MAX;

    ARRAY_FOR_EACH(const Code, code, image->code)
        if (*address < code->address + code->size)
            next = MIN(next, MAX(*address, code->address));
    *address = next;
    return next != UINT64_MAX;
}

static const Elf64_Phdr *segment_at(const Image *image, uint64_t address)
{
    ARRAY_FOR_EACH(const Elf64_Phdr, segment, image->segments)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz &&
            holds(image, segment->p_offset, segment->p_filesz))
            return segment;
    return NULL;
}

EhBytes image_bytes_from(const Image *image, uint64_t address)
{
    const Elf64_Phdr *segment = segment_at(image, address);

    if (!segment)
        return (EhBytes){image->bytes, 0, address};

    uint64_t offset = address - segment->p_vaddr;
    return (EhBytes){image->bytes + segment->p_offset + offset, segment->p_filesz - offset, address};
}

bool image_is_constant(const Image *image, uint64_t address)
{
    const Elf64_Phdr *segment = segment_at(image, address);

    return segment && !(segment->p_flags & PF_W);
}

static bool section_holds(const Image *image, const char *name, uint64_t address)
{
    GElf_Shdr header;

    return image_section_named(image, name, &header) && address - header.sh_addr < header.sh_size;
}

bool image_is_in_got(const Image *image, uint64_t address)
{
    return section_holds(image, ".got.plt", address) || section_holds(image, ".got", address);
}

bool image_has_frame_at(const Image *image, uint64_t address)
{
    EhEntry entry;
    CfiRow row;

    if (!eh_frame_find(&image->unwind, address, &entry) ||
        !cfi_row_at(image->architecture, &image->unwind, &entry, address, &row))
        return false;
    return row.cfa_expression || row.cfa_register != (int32_t)image->architecture->unwind.stack_pointer ||
           row.cfa_offset != image->architecture->unwind.entry_cfa_offset;
}

bool image_dynamic_entry(const Image *image, int64_t tag, uint64_t *value)
{
    ARRAY_FOR_EACH(const Elf64_Phdr, segment, image->segments) {
        if (segment->p_type != PT_DYNAMIC)
            continue;

        EhBytes bytes = image_bytes_from(image, segment->p_vaddr);
        Cursor entries = cursor_over(bytes.data, bytes.size);
        for (int64_t found; (found = (int64_t)cursor_uint(&entries, sizeof(Elf64_Sxword))) != DT_NULL;) {
            *value = cursor_uint(&entries, sizeof(Elf64_Xword));
            if (found == tag)
                return true;
        }
    }
    return false;
}

uint64_t image_dynamic_value(const Image *image, int64_t tag)
{
    uint64_t value;

    return image_dynamic_entry(image, tag, &value) ? value : 0;
}

bool image_is_executable(const Image *image)
{
    return image->is_fixed || (image_dynamic_value(image, DT_FLAGS_1) & DF_1_PIE);
}

const char *image_soname(const Image *image)
{
    GElf_Shdr header = {0};
    Elf_Data *entries = elf_getdata(image_section_of_type(image, SHT_DYNAMIC, &header), NULL);
    GElf_Dyn entry;

    for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == DT_SONAME)
            return elf_strptr(image->elf, header.sh_link, entry.d_un.d_val);
    return NULL;
}
