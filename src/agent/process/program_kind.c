/* Follows a file to its loader as the kernel does: through "#!" lines, and then PT_INTERP. */
#include "agent/process/program_kind.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/system.h"
#include "agent/text.h"
#include "format/loader.h"

/* The first two are the kernel's limits. */
enum { MOST_SCRIPTS = 5, START_SIZE = 256, MOST_SEGMENTS = 64 };

typedef union {
    char text[START_SIZE + 1];
    Elf64_Ehdr elf;
} Start;

static ProgramKind kind_of_elf(long file, const Elf64_Ehdr *header, bool is_loader)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != HOST_ELF_MACHINE)
        return PROGRAM_FOREIGN;
    for (size_t i = 0; i < header->e_phnum && i < MOST_SEGMENTS; i++) {
        Elf64_Phdr segment = {0};
        char loader[START_SIZE + 1] = "";

        KERNEL(pread64, file, &segment, sizeof segment, header->e_phoff + i * sizeof segment);
        if (segment.p_type != PT_INTERP)
            continue;
        KERNEL(pread64, file, loader, START_SIZE, segment.p_offset);
        return loader_is_glibc(loader) ? PROGRAM_GLIBC : PROGRAM_FOREIGN;
    }
    return is_loader ? PROGRAM_GLIBC : PROGRAM_UNTOUCHED;
}

/* Cuts the first word out of the LINE after "#!". */
static const char *interpreter_in(char *line)
{
    while (*line == ' ' || *line == '\t')
        line++;

    char *end = line;

    while (*end && *end != ' ' && *end != '\t' && *end != '\n')
        end++;
    *end = '\0';
    return line;
}

ProgramKind program_kind(int directory, const char *path)
{
    Start start;

    for (int depth = 0; depth <= MOST_SCRIPTS; depth++) {
        struct stat status = {0};

        if (KERNEL(newfstatat, directory, path, &status, 0) != 0 || !S_ISREG(status.st_mode))
            return PROGRAM_MISSING;

        const long file = KERNEL(openat, directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

        const bool is_loader = loader_is_glibc(path); /* which preloads into the program that it is given */

        memset(&start, 0, sizeof start);

        /* The kernel refuses a script without "#!", and the caller turns to a shell. */
        const ProgramKind kind = KERNEL(pread64, file, start.text, START_SIZE, 0) < 0 ? PROGRAM_UNTOUCHED
                                 : text_after(start.text, ELFMAG) ? kind_of_elf(file, &start.elf, is_loader)
                                                                  : PROGRAM_MISSING;

        KERNEL(close, file);
        if (!text_after(start.text, "#!"))
            return kind == PROGRAM_GLIBC && status.st_mode & (S_ISUID | S_ISGID) ? PROGRAM_UNTOUCHED : kind;
        directory = AT_FDCWD;
        path = interpreter_in(start.text + 2);
    }
    return PROGRAM_UNTOUCHED;
}
