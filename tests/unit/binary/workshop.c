#include "workshop.h"

#include <unistd.h>

#include "unit.h"

static char *directory;

int workshop_enter(void **state G_GNUC_UNUSED)
{
    g_setenv("LC_ALL", "C", TRUE);
    g_unsetenv("DEBUGINFOD_URLS");
    directory = g_dir_make_tmp("hotloop-XXXXXX", NULL);
    return directory ? chdir(directory) : -1;
}

int workshop_leave(void **state G_GNUC_UNUSED)
{
    g_autofree char *quoted = g_shell_quote(directory);

    workshop_run("rm -r %s", quoted);
    g_free(directory);
    return chdir("/");
}

void workshop_write(const char *path, const char *text)
{
    unlink(path); /* without its slow flags, GLib does not truncate */
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

static char *output_of(const char *format, va_list arguments)
{
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    char *argv[] = {"/bin/sh", "-ec", command, NULL};
    char *output = NULL;
    int status = -1;

    if (!g_spawn_sync(NULL, argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, &output, NULL, &status, NULL) || status)
        fail_msg("this command failed: %s", command);
    return output;
}

void workshop_run(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_free(output_of(format, arguments));
    va_end(arguments);
}

char **workshop_lines(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *output = output_of(format, arguments);
    va_end(arguments);
    assert_string_not_equal(g_strchomp(output), "");
    return g_strsplit_set(output, "\n", -1);
}

uint64_t workshop_address(const char *path, const char *symbol)
{
    g_auto(GStrv) lines = workshop_lines("nm %s | grep ' %s$'", path, symbol);

    return g_ascii_strtoull(lines[0], NULL, 16);
}

Binary *workshop_open(const char *path, const char *debug_dirs)
{
    GError *error = NULL;

    g_autofree char *only = g_strconcat(debug_dirs, ":", NULL);
    g_auto(GStrv) list = only ? g_strsplit(only, ":", -1) : NULL;

    Binary *binary = binary_open_searching(path, list, &error);
    if (!binary)
        fail_msg("%s", error->message);
    return binary;
}

const char *workshop_name_at(Binary *binary, uint64_t address)
{
    const BinaryFunction *function = binary_function_at(binary, address);

    assert_non_null(function);

    const BinaryFunction *cold = binary_cold_part(binary, function);
    const BinaryFunction *part = cold && address - cold->address < cold->size ? cold : function;
    assert_in_range(address, part->address, part->address + part->size - 1);
    return function->symbol ? function->symbol : "(none)";
}
