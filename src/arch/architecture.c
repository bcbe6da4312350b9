#include "arch/architecture.h"

#include <string.h>

#include "arch/list.h"

#define DECLARE(folder) extern const Architecture architecture_##folder;
#define ADDRESS(folder) &architecture_##folder,

FOR_EACH_ARCHITECTURE(DECLARE)

static const Architecture *const ALL[] = {FOR_EACH_ARCHITECTURE(ADDRESS) NULL};

const Architecture *architecture_of_elf(unsigned machine)
{
    const Architecture *const *each = ALL;

    while (*each && (*each)->elf_machine != machine)
        each++;
    return *each;
}

const Architecture *architecture_named(const char *name)
{
    for (const Architecture *const *each = ALL; name && *each; each++)
        if (strcmp((*each)->name, name) == 0)
            return *each;
    return NULL;
}
