/* The agent sees what a program asks of libc, and takes patches back in time. It cannot see a system call
 * that goes around libc, nor a load from patched code, so those are looked for here.
 *
 * How far a program reads from a function's address is not known: an integrity check goes on through many
 * others. So it exposes the whole section. */
#include "count/hazards.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/array.h"
#include "binary/flow/indirect.h"
#include "binary/flow/labels.h"
#include "binary/private.h"
#include "count/native/system_calls.h"
#include "count/pointers.h"
#include "format/plan.h"

#define IMPORTED UINT64_MAX /* stands for the address of another file's function */

/* ---- System calls ---- */

static const char *hazard_of_call(OriginTracer *tracer, int step, uint64_t number)
{
    uint64_t protection;

    switch (number) {
    case SYS_clone:
    case SYS_clone3:
        return PLAN_CLONES;
    case SYS_SET_COUNTER_BASE:
        return PLAN_USES_BASE;
    case SYS_rt_sigaction:
        return "the program installs signal handlers with a system call of its own";
    case SYS_seccomp:
    case SYS_prctl:
        return "the program may enter a sandbox with a system call of its own";
    case SYS_mmap:
        if (origin_tracer_constant(tracer, step, operand_of_register(SYSTEM_CALL_THIRD_ARGUMENT),
                                   &protection) &&
            !(protection & PROT_EXEC))
            return NULL;
        G_GNUC_FALLTHROUGH;
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        return "the program may change code with a system call of its own";
    default:
        return NULL;
    }
}

static const char *hazard_at(OriginTracer *tracer, int step)
{
    static const char UNKNOWN[] = "the program makes a system call of its own, whose number is not known";
    g_autoptr(GArray) origins = origin_tracer_origins(tracer, step, operand_of_register(SYSTEM_CALL_NUMBER));
    const char *hazard = origins ? NULL : UNKNOWN;

    for (unsigned i = 0; !hazard && i < origins->len; i++) {
        const Effect *effect = g_array_index(origins, Origin, i).effect;

        if (effect && effect->kind == EFFECT_COPY && effect->source.kind == OPERAND_CONSTANT)
            hazard = hazard_of_call(tracer, step, (uint64_t)effect->source.offset);
        else
            hazard = UNKNOWN;
    }
    return hazard;
}

static const char *hazard_of_system_calls(Binary *binary, const GArray *sites)
{
    const char *hazard = NULL;

    for (unsigned i = 0; !hazard && i < sites->len;) {
        g_autoptr(Listing) listing =
            listing_new(binary, binary_function_at(binary, g_array_index(sites, uint64_t, i)));
        indirect_jumps_follow(listing);

        g_autoptr(OriginTracer) tracer = origin_tracer_new(listing);
        do {
            const int step = listing_step_at(listing, g_array_index(sites, uint64_t, i++));

            hazard = step == NO_STEP ? NULL : hazard_at(tracer, step);
        } while (!hazard && i < sites->len && listing_holds(listing, g_array_index(sites, uint64_t, i)));
    }
    return hazard;
}

/* The agent stands before these. */
static bool is_part_of_libc(const Binary *binary)
{
    static const char *const names[] = {"libc.so.6", "libpthread.so.0", "librt.so.1", HOST_LOADER, NULL};

    return binary_soname(binary) && g_strv_contains(names, binary_soname(binary));
}

/* Writes to that file ignore the protection of code. */
static bool names_own_memory(const Image *image)
{
    g_autofree char *path = g_strconcat("/proc/self/", "mem", NULL); /* or hotloop itself would name it */
    GElf_Shdr header;

    if (!image_section_named(image, ".rodata", &header))
        return false;

    const Cursor constants = image_section_bytes(image, &header);
    return !constants.failed && memmem(constants.at, cursor_left(&constants), path, strlen(path) + 1);
}

/* ---- Code that is read ---- */

static void add_imports(GHashTable *holders, const Image *image, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *relocations = elf_getdata(section, NULL);
    Elf_Data *symbols = elf_getdata(elf_getscn(image->elf, header->sh_link), NULL);
    GElf_Rela relocation;
    GElf_Sym symbol;

    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
        if (GELF_R_TYPE(relocation.r_info) != image->architecture->relocations.relative &&
            gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol) &&
            GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            g_hash_table_insert(holders, GSIZE_TO_POINTER(relocation.r_offset),
                                GSIZE_TO_POINTER(symbol.st_shndx == SHN_UNDEF ? IMPORTED : symbol.st_value));
}

/* From the address of each variable or slot that begins as a pointer to code, to that pointer. */
static GHashTable *find_holders(Binary *binary)
{
    GHashTable *holders = g_hash_table_new(NULL, NULL);
    const GArray *labels = labels_in_data(binary);
    GElf_Shdr header;

    ARRAY_FOR_EACH(const Label, label, labels)
        g_hash_table_insert(holders, GSIZE_TO_POINTER(label->holder), GSIZE_TO_POINTER(label->address));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->image->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC)
            add_imports(holders, binary->image, section, &header);
    return holders;
}

/* From the name of each function that the file exports or imports, to its address. Empty without dlsym. */
static GHashTable *find_dynamic_functions(const Image *image)
{
    GHashTable *functions = g_hash_table_new(g_str_hash, g_str_equal);
    GElf_Shdr header;
    Elf_Scn *section = image_section_named(image, ".dynsym", &header);
    Elf_Data *symbols = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;

    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        char *name = elf_strptr(image->elf, header.sh_link, symbol.st_name);

        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            g_hash_table_insert(functions, name,
                                GSIZE_TO_POINTER(symbol.st_shndx == SHN_UNDEF ? IMPORTED : symbol.st_value));
    }
    if (!g_hash_table_contains(functions, "dlsym") && !g_hash_table_contains(functions, "dlvsym"))
        g_hash_table_remove_all(functions);
    return functions;
}

typedef struct {
    Hazards *hazards;
    Binary *binary;
    const Entrances *entrances;
    GHashTable *holders, *dynamic_functions;
    uint64_t text_start;
    bool reads_from_start, names_end_of_code;
} Inquiry;

static void expose(Inquiry *inquiry, const Code *section)
{
    if (section && !hazards_expose(inquiry->hazards, section->address))
        g_array_append_vals(inquiry->hazards->exposed, section, 1);
}

static void expose_all(Inquiry *inquiry)
{
    ARRAY_FOR_EACH(const Code, section, inquiry->binary->image->code)
        expose(inquiry, section);
}

/* A program may check all that it loads. A library that looks at others' code names addresses, gathers
 * entropy or sets hooks, and the agent sees the last. */
static void expose_libraries(Inquiry *inquiry)
{
    if (image_is_executable(inquiry->binary->image))
        inquiry->hazards->to_process = "the program reads the code of its libraries";
}

/* Those are etext, and the __stop_NAME of a section that the program has named. */
static void consider_ends(Inquiry *inquiry, uint64_t address)
{
    ARRAY_FOR_EACH(const Code, section, inquiry->binary->image->code) {
        if (address != section->address + section->size)
            continue;
        inquiry->names_end_of_code = true;
        if (section->address != inquiry->text_start)
            expose(inquiry, section);
    }
}

static void consider_function(Inquiry *inquiry, uint64_t site, uint64_t address)
{
    Binary *binary = inquiry->binary;
    const bool is_imported = address == IMPORTED || spans_starting_at(binary->plt.stubs, address);

    if (!is_imported && entrances_next(inquiry->entrances, USE_DESCRIBED, address, address + 1) != address)
        return;

    const PointerUse use = pointer_follow(binary, site, address);
    const BinaryFunction *function = use && !is_imported ? binary_function_at(binary, address) : NULL;

    if (use == POINTER_READ && is_imported) {
        expose_libraries(inquiry);
    } else if (use == POINTER_READ) {
        expose(inquiry, image_code_at(binary->image, address));
    } else if (function && pointer_seeks_code(binary, function)) {
        expose_all(inquiry);
        expose_libraries(inquiry);
    }
}

/* These return the address of a function, or 0. */

static uint64_t held_at(const Inquiry *inquiry, uint64_t address)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(inquiry->holders, GSIZE_TO_POINTER(address)));
}

static uint64_t held_soon_after(const Inquiry *inquiry, uint64_t address)
{
    enum { WIDEST_ROW = 4 * sizeof address };
    uint64_t held = 0;

    for (uint64_t at = address + sizeof address; !held && at <= address + WIDEST_ROW; at += sizeof address)
        held = held_at(inquiry, at);
    return held;
}

static uint64_t named_at(const Inquiry *inquiry, uint64_t address)
{
    enum { LONGEST_NAME = 256 };

    if (!g_hash_table_size(inquiry->dynamic_functions))
        return 0;

    const EhBytes text = image_bytes_from(inquiry->binary->image, address);

    return text.size && memchr(text.data, 0, MIN(text.size, LONGEST_NAME))
               ? GPOINTER_TO_SIZE(g_hash_table_lookup(inquiry->dynamic_functions, text.data))
               : 0;
}

/* The data at ADDRESS may be a table of functions, or the name of one. An array that counts from 1 is named
 * by the word before it, so a table must have a second row. */
static void consider_data(Inquiry *inquiry, uint64_t site, uint64_t address)
{
    const uint64_t named = named_at(inquiry, address);

    if (!named &&
        (address % sizeof address || !(held_at(inquiry, address) || held_soon_after(inquiry, address))))
        return;

    g_autoptr(GArray) derivations = pointer_derivations(inquiry->binary, site, address);

    ARRAY_FOR_EACH(const Derivation, next, derivations) {
        const uint64_t holder = address + (uint64_t)next->offset;
        const uint64_t function = next->is_lookup ? named : held_at(inquiry, holder);

        if (function && (!next->is_indexed || held_soon_after(inquiry, holder)))
            consider_function(inquiry, next->site, function);
    }
}

static void find_exposed(Hazards *hazards, Binary *binary, const Entrances *entrances)
{
    g_autoptr(GHashTable) holders = find_holders(binary);
    g_autoptr(GHashTable) dynamic_functions = find_dynamic_functions(binary->image);
    Inquiry inquiry = {hazards, binary, entrances, holders, dynamic_functions};
    GElf_Shdr text;

    if (image_section_named(binary->image, ".text", &text))
        inquiry.text_start = text.sh_addr;
    ARRAY_FOR_EACH(const Reference, reference, entrances->references) {
        if (!reference->is_loaded) {
            consider_ends(&inquiry, reference->address);
            consider_function(&inquiry, reference->site, reference->address);
            consider_data(&inquiry, reference->site, reference->address);
            if (reference->address == entrances->file_start)
                inquiry.reads_from_start |=
                    pointer_follow(binary, reference->site, reference->address) == POINTER_READ;
        } else if (held_at(&inquiry, reference->address)) {
            consider_function(&inquiry, reference->site, held_at(&inquiry, reference->address));
        }
    }
    /* Either alone is common: to read the ELF header, or to ask whether an address is the program's. */
    if (inquiry.reads_from_start && inquiry.names_end_of_code)
        expose_all(&inquiry);
}

Hazards hazards_find(Binary *binary, const Entrances *entrances)
{
    Hazards hazards = {.exposed = g_array_new(FALSE, FALSE, sizeof(Code))};

    if (entrances->saw_counter_base)
        hazards.to_process = PLAN_USES_BASE;
    if (hazards.to_process || is_part_of_libc(binary))
        return hazards;
    hazards.to_process = hazard_of_system_calls(binary, entrances->system_calls);
    if (!hazards.to_process && names_own_memory(binary->image))
        hazards.to_process = "the program may change code through /proc/self/mem, which it names";
    if (!hazards.to_process)
        find_exposed(&hazards, binary, entrances);
    return hazards;
}

void hazards_clear(Hazards *hazards)
{
    g_clear_pointer(&hazards->exposed, g_array_unref);
}

bool hazards_expose(const Hazards *hazards, uint64_t address)
{
    ARRAY_FOR_EACH(const Code, section, hazards->exposed)
        if (address - section->address < section->size)
            return true;
    return false;
}
