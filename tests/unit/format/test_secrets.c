#include <glib.h>

#include "format/secrets.h"
#include "unit.h"

static void assert_masked(const char *command, const char *expected)
{
    g_autofree char *text = g_strdup(command);

    secrets_mask(text);
    assert_string_equal(text, expected);
}

/* TEXT has its secrets between « and ». They are hidden, all else stays, and a second pass changes nothing.
 */
static void check_marked(const char *text, SecretsSyntax syntax)
{
    g_autoptr(GRegex) secret = g_regex_new("«(.*?)»", 0, 0, NULL);
    g_autofree char *masked = g_regex_replace(secret, text, -1, 0, "\\1", 0, NULL);
    g_autofree char *expected = g_regex_replace_literal(secret, text, -1, 0, "***", 0, NULL);

    for (int pass = 0; pass < 2; pass++) {
        secrets_mask_text(masked, syntax);
        assert_string_equal(masked, expected);
    }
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

TEST(masks_logins_webhooks_keys_and_scripts)
{
    static const char *const texts[] = {
        "app user:«p@ss/word»@tcp(db:3306)/x",
        "app --dsn=me:«letmein»@db.example.org:5432/x",
        "sqlplus scott/«tiger»@db",
        "app jdbc:oracle:thin:scott/«tiger»@//db:1521/orcl",
        "app me:«letmein»@10.0.0.1",
        "post https://hooks.slack.com/«services/T0/B0/abcdef» done",
        "post https://discord.com/api/webhooks/«12/abcdef»",
        "post https://chat.example.org/hooks/«abcd3fgh1jkl»",
        "env OPENAI_KEY=«abcdef» app --key «abcdef» --secrets «abcdef» --password1=«abcdef»",
        "app -db-password «abcdef» --api-keys «abc,def»",
        "cc -DAES_KEY=«0x2b7e1516» -c a.c",
        "clang -D API_KEY=\\\\\"«abcdef»\\\\\" -D DB_PASSWORD=\"«abc def»\" -O2",
        "python -c \"password = '«abcdef»'; run()\"",
        "python -c 'password = '\\''«abcdef»'\\''; run()'",
        "python -c 'login(token=\"«abcdef»\", user=\"me\")'",
        "sh -c 'echo password = «abcdef» >my.cnf'",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        check_marked(texts[i], SECRETS_IN_COMMAND);
}

TEST(leaves_scientific_commands_alone)
{
    static const char *const texts[] = {
        "app --keys 10 --tokens 4096 --pass 2 --key 3 --sort-key energy --key /etc/app/id --key -v",
        "cc -DPASSES=3 -DPASS=2 -DKEY_TYPE=long -Rpass=loop-vectorize -mbranch-protection=pac-ret+b-key",
        "cc -lsecret a.o",
        "sort --key=2,3 in.txt",
        "make --jobserver-auth=fifo:/tmp/GMfifo1",
        "mpirun -np 4 --map-by ppr:2:socket pw.x -in pw.in ecut_pw=30.5",
        "spack install hdf5@1.14 %gcc@12 zlib/1.2.11@conan/stable builtin/hdf5@1.14",
        "go get golang.org/x@v0.1.0 actions/checkout@main",
        "cc -o obj/app@exe/main.c.o /home/me@site/a.c node_modules/@types/a",
        "rsync me@host:runs/a git@example.org:a/b.git ubuntu:22.04@sha256:0123abcd",
        "git clone https://example.org/hooks/pre-commit",
        "python -c \"key=hash(i); token = next(it); sorted(a, key=len); password = input()\"",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        check_marked(texts[i], SECRETS_IN_COMMAND);
}

TEST(masks_the_constants_of_programs)
{
    static const char *const texts[] = {
        "const char *password = \"«letmein»\"; /* https://me:«letmein»@host/ */",
        "char passwd[16] = \"«let me in»\", *user = \"me\";",
        "#define API_KEY \"«abcdef»\"",
        "std::string secret{\"«abcdef»\"}, token = std::string(\"«abcdef»\");",
        "if (!strcmp(password, \"«letmein»\") || cfg->password == L\"«letmein»\")",
        "setenv(\"DB_PASSWORD\", \"«letmein»\", 1); config[\"password\"] = \"«letmein»\";",
        "character(len=8), parameter :: password = '«letmein»'",
        "let password: &str = \"«letmein»\";",
        "const char *key = \"«f00dfeed42»\";",
        "uint8_t aes_key[] = {«0x2b, 0x7e,»\n«  0x15, 0x16»};",
        "const char *password =\n    \"«letmein»\"\n    \"«andmore»\";\nputs(\"done\");",
        "system(\"curl -u me:«letmein» x; app --password «letmein»\"); // or with token=«abc123xyz»",
        "connect(\"host=db password=«letmein»\", \"{\\\"password\\\": \\\"«letmein»\\\"}\");",
        "pem = R\"(-----BEGIN «PRIVATE KEY-----»\n«MC4CAQAwBQYDK2Vw»\n-----END PRIVATE KEY-----)\";",
        "\"«MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj»\\n\"",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        check_marked(texts[i], SECRETS_IN_SOURCE);
}

TEST(leaves_ordinary_code_alone)
{
    static const char *const texts[] = {
        "key = hash(i); token = next(); password = argv[1]; token=tokens(i); secret=a*b;",
        "for (int pass=0; pass<passes; pass++) x = pass ? token : key;",
        "if (token == \"thermo_style\" || !strcmp(token, \"ATOMS\")) key = \"temperature\";",
        "token = \"(\"; key = \"stress_2\"; uint64_t key = 0x9e3779b97f4a7c15;",
        "printf(\"Enter password: \"); printf(\"password=%s\", p); log(\"password = \" + p + \"!\");",
        "const char *password = getenv(\"PASSWORD\"), *secret = \"\";",
        "case Token: return 'x'; // the next token: a word, or key=value",
        "y(1:n) = a(key:n) / b@c ! don't pass = 2",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        check_marked(texts[i], SECRETS_IN_SOURCE);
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
        cmocka_unit_test(masks_logins_webhooks_keys_and_scripts),
        cmocka_unit_test(leaves_scientific_commands_alone),
        cmocka_unit_test(masks_the_constants_of_programs),
        cmocka_unit_test(leaves_ordinary_code_alone),
        cmocka_unit_test(an_argument_is_masked_whole_and_stays_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
