/* The default action of the sampling signal is to kill, so a program that can reset it unseen gets no
 * samples. One that can install a seccomp filter unseen gets nothing of the agent at all. */
#include "agent/process/own_calls.h"

#include <fcntl.h>

#include "agent/collector.h"
#include "agent/process/sandbox.h"
#include "agent/store.h"
#include "agent/system.h"
#include "format/loader.h"

enum { PIECE_SIZE = 32 * 1024 };

static bool is_known[MODULES_MAX]; /* by index, which stands for one file */

/* Read from the file, since mapped pages would count as the program's memory. Pieces overlap. */
static KernelCalls calls_in_segment(long file, const Elf64_Phdr *segment)
{
    static uint8_t code[PIECE_SIZE]; /* the loader's lock guards it */
    KernelCalls calls = 0;

    for (uint64_t done = 0; done < segment->p_filesz; done += sizeof code - 2 * KERNEL_CALL_SETUP) {
        const uint64_t left = segment->p_filesz - done + KERNEL_CALL_SETUP;
        const long size =
            KERNEL(pread64, file, code, left < sizeof code ? left : sizeof code, segment->p_offset + done);

        calls |= size > 0 ? kernel_calls_in(code, (size_t)size) : 0;
    }
    return calls;
}

/* libc spares the sampling signal, and a sanitizer's runtime has such calls for the signals of faults. */
static bool is_harmless(const Module *module)
{
    const char *name = text_after_last(module->record.path, '/');

    return module->record.kind == TRACE_VDSO || module->record.kind == TRACE_AGENT ||
           (module->record.kind == TRACE_LIBRARY &&
            (text_after(name, "libc.so") || text_after(name, "libpthread.so") || loader_is_glibc(name))) ||
           loaded_function(&module->loaded, "__sanitizer_set_report_path").start;
}

static void inspect(const Module *module)
{
    const long file = KERNEL(openat, AT_FDCWD, module->record.path, O_RDONLY | O_CLOEXEC);
    KernelCalls calls = 0;

    for (size_t i = 0; file >= 0 && i < module->loaded.segment_count; i++)
        if (module->loaded.segments[i].p_type == PT_LOAD && module->loaded.segments[i].p_flags & PF_X)
            calls |= calls_in_segment(file, &module->loaded.segments[i]);
    KERNEL(close, file);
    if (calls & KERNEL_SETS_FILTER) {
        sandbox_leave();
    } else if (calls & KERNEL_SETS_ACTIONS) {
        store_mark_escape(TRACE_ESCAPE_SIGNAL);
        COLLECTORS_CALL_REVERSED(stop);
    }
}

void own_calls_rule_out(const Module *module)
{
    is_known[module->index] = true;
}

static void inspect_new_modules(void)
{
    for (const Module *module = modules_at(0); module; module = modules_at(module->index + 1)) {
        if (module->present && !is_known[module->index]) {
            is_known[module->index] = true;
            if (!is_harmless(module))
                inspect(module);
        }
    }
}

Collector own_calls_collector = {.ready = inspect_new_modules, .modules_changed = inspect_new_modules};
