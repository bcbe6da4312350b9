/* The table of modules, against the loader's own answers. */
#include <dlfcn.h>
#include <gnu/libc-version.h>

#include "recording.h"

static void assert_found_as_by_dladdr(const void *address)
{
    const Module *module = modules_find((uintptr_t)address);
    Dl_info info;

    assert_true(dladdr(address, &info));
    assert_non_null(module);
    assert_int_equal(module->loaded.start, (uintptr_t)info.dli_fbase);
    assert_string_equal(module->record.path, info.dli_fname);
    assert_ptr_equal(modules_find(module->loaded.end - 1), module);
    assert_ptr_not_equal(modules_find(module->loaded.end), module);
}

PROCESS_TEST(addresses_and_functions_are_found)
{
    recording_start("");
    modules_start("test");
    assert_found_as_by_dladdr((void *)gnu_get_libc_version);
    assert_found_as_by_dladdr((void *)g_strdup_printf);
    assert_null(modules_find(0));
    assert_null(modules_find((uintptr_t)__builtin_frame_address(0)));
    assert_int_equal(modules_find((uintptr_t)assert_found_as_by_dladdr)->record.kind, TRACE_EXECUTABLE);
    assert_string_equal(modules_executable_path(), g_file_read_link("/proc/self/exe", NULL));

    /* A sanitizer has a malloc of its own. */
    assert_ptr_equal(modules_libc_function("malloc").start, dlsym(dlopen("libc.so.6", RTLD_NOW), "malloc"));
    assert_null(modules_libc_function("g_strdup").start);
}

PROCESS_TEST(the_build_id_is_the_one_that_readelf_shows)
{
    char *notes, start[5];

    recording_start("");
    modules_start("test");

    const Module *libc = modules_find((uintptr_t)gnu_get_libc_version);

    assert_true(g_spawn_command_line_sync(g_strconcat("readelf -n ", libc->record.path, NULL), &notes, NULL,
                                          NULL, NULL));
    assert_non_null(strstr(notes, g_strdup_printf("Build ID: %s\n", libc->record.build_id)));
    loaded_build_id(&libc->loaded, start, sizeof start);
    assert_string_equal(start, g_strndup(libc->record.build_id, 4));
}

PROCESS_TEST(a_library_that_comes_back_keeps_its_entry)
{
    const Module *first = NULL;

    recording_start("");
    modules_start("test");

    const size_t at_start = recording_read(TRACE_MODULE)->len;

    for (int round = 0; round < 2; round++) {
        void *library = dlopen("libBrokenLocale.so.1", RTLD_NOW); /* glibc's smallest */
        const void *function = dlsym(library, "__ctype_get_mb_cur_max");

        modules_poll();
        assert_found_as_by_dladdr(function);
        first = first ? first : modules_find((uintptr_t)function);
        assert_ptr_equal(modules_find((uintptr_t)function), first);
        dlclose(library);
        modules_poll();
        assert_null(modules_find((uintptr_t)function));
    }
    assert_int_equal(recording_read(TRACE_MODULE)->len, at_start + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_and_functions_are_found),
        cmocka_unit_test(the_build_id_is_the_one_that_readelf_shows),
        cmocka_unit_test(a_library_that_comes_back_keeps_its_entry),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
