/* Debug files from a real debuginfod, which the test starts on the loopback address. */
#include <arpa/inet.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symbolizer.h"
#include "unit.h"
#include "workshop.h"

static GPid server;
static char *url;

static int free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    assert_int_equal(bind(fd, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    close(fd);
    return ntohs(address.sin_port);
}

static void prepare_server(void *unused G_GNUC_UNUSED)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* The server of elfutils 0.188 has no option to listen on one address, so its bind is replaced. */
static void build_loopback_library(void)
{
    workshop_write(
        "loopback.c",
        "#include <arpa/inet.h>\n#include <sys/syscall.h>\n#include <unistd.h>\n"
        "int bind(int fd, const struct sockaddr *address, socklen_t size) {\n"
        "    if (address->sa_family == AF_INET6)\n"
        "        inet_pton(AF_INET6, \"::ffff:127.0.0.1\", &((struct sockaddr_in6 *)address)->sin6_addr);\n"
        "    if (address->sa_family == AF_INET)\n"
        "        inet_pton(AF_INET, \"127.0.0.1\", &((struct sockaddr_in *)address)->sin_addr);\n"
        "    return syscall(SYS_bind, fd, address, size);\n"
        "}\n");
    workshop_run("gcc -shared -fPIC loopback.c -o loopback.so");
}

static void start_server(void)
{
    int port = free_port();
    g_autofree char *command = g_strdup_printf(
        "LD_PRELOAD=./loopback.so exec debuginfod -vvv -p %d -d :memory: -F served >server.log 2>&1", port);
    char *argv[] = {"/bin/sh", "-c", command, NULL};

    build_loopback_library();
    assert_true(
        g_spawn_async(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, prepare_server, NULL, &server, NULL));
    url = g_strdup_printf("http://127.0.0.1:%d", port);
    workshop_run(
        "for i in $(seq 300); do"
        "  rm -rf probe;"
        "  DEBUGINFOD_URLS=%s DEBUGINFOD_CACHE_PATH=probe debuginfod-find debuginfo program 2>&1 && exit;"
        "  sleep 0.1;"
        "done; cat server.log >&2; false",
        url);
}

static int set_up(void **state)
{
    if (workshop_enter(state) != 0)
        return -1;
    g_setenv("no_proxy", "127.0.0.1", TRUE);
    g_setenv("DEBUGINFOD_CACHE_PATH", "cache", TRUE);
    workshop_write("program.c", "volatile int v;\n"
                                "static void touch(void) { v++; }\n"
                                "int main(void) { touch(); }\n");
    workshop_run(
        "mkdir served; gcc -O2 -g -Wl,--build-id program.c -o served/full; strip served/full -o program;"
        "gcc -s -Wl,--build-id program.c -o unknown");
    start_server();
    return 0;
}

static int tear_down(void **state)
{
    kill(server, SIGKILL);
    waitpid(server, NULL, 0);
    g_free(url);
    return workshop_leave(state);
}

static bool has_debug_info(const char *path)
{
    g_autoptr(Binary) binary = workshop_open(path, "");

    return binary_has_debug_info(binary);
}

TEST(unless_the_user_names_a_server_the_client_is_not_even_loaded)
{
    g_autofree char *maps = NULL;

    assert_false(has_debug_info("program"));
    g_setenv("DEBUGINFOD_URLS", "", TRUE);
    assert_false(has_debug_info("program"));

    assert_true(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
    assert_null(strstr(maps, "libcurl"));
    assert_false(g_file_test("cache", G_FILE_TEST_EXISTS));
}

TEST(the_server_gives_what_it_has)
{
    g_setenv("DEBUGINFOD_URLS", url, TRUE);
    symbolizer_assert_same("program", "", "served/full");
    assert_false(has_debug_info("unknown"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unless_the_user_names_a_server_the_client_is_not_even_loaded),
        cmocka_unit_test(the_server_gives_what_it_has),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
