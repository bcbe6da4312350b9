#include <glib.h>

#include "format/secrets.h"
#include "unit.h"

static void assert_masked(const char *command, const char *expected)
{
    g_autofree char *text = g_strdup(command);

    secrets_mask(text);
    assert_string_equal(text, expected);
}

TEST(masks_what_people_put_in_commands)
{
    static const char *const cases[][2] = {
        {"git clone https://me:hunter2@example.org/a.git", "git clone https://me:***@example.org/a.git"},
        {"wget https://example.org/a?x=1&token=abcdef", "wget https://example.org/a?x=1&token=***"},
        {"deploy --password hunter2 site", "deploy --password *** site"},
        {"cmake -DAPI_KEY=abcdef ..", "cmake -DAPI_KEY=*** .."},
        {"cmake -DDB_PASSWORD:STRING=abcdef ..", "cmake -DDB_PASSWORD:STRING=*** .."},
        {"curl -H 'Authorization: Bearer abcdef' x", "curl -H 'Authorization: Bearer ***' x"},
        {"curl -u me:hunter2 x", "curl -u me:*** x"},
        {"mysql -phunter2 data", "mysql -p*** data"},
        {"sh -c 'GITHUB_TOKEN=abcdef make && echo done'", "sh -c 'GITHUB_TOKEN=*** make && echo done'"},
        {"push ghp_"
         "0123456789abcdefghijklmnopqrstuvwxyz now",
         "push *** now"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_masked(cases[i][0], cases[i][1]);
}

TEST(leaves_ordinary_commands_alone)
{
    static const char *const commands[] = {
        "cc -c tokenizer.c password.c -o secret/token.o",
        "cc -DUSE_TOKEN=1 -Iinclude/auth -pthread -pipe",
        "git checkout 0123456789abcdef0123456789abcdef01234567",
        "git clone ssh://git@example.org:22/a.git",
        "mkdir -p build",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        assert_masked(commands[i], commands[i]);
}

TEST(an_argument_is_masked_whole_and_stays_one)
{
    char arguments[] = "deploy\0--password\0two words\0site";
    const char expected[] = "deploy\0--password\0***\0site";

    assert_int_equal(secrets_mask_arguments(arguments, sizeof arguments), sizeof expected);
    assert_memory_equal(arguments, expected, sizeof expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_what_people_put_in_commands),
        cmocka_unit_test(leaves_ordinary_commands_alone),
        cmocka_unit_test(an_argument_is_masked_whole_and_stays_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
