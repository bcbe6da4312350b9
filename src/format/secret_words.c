/* A name is judged by its parts, so that "tokenizer" and "bypass" hold no secret. */
#include "format/secret_words.h"

#include <string.h>

/* These count at the end of a part too, as in PGPASSWORD. */
#define SECRET_ENDINGS \
    "password passwords passwd passphrase secret secrets apikey accesskey secretkey privatekey"
#define TOKEN_LAST_PARTS \
    "authorization cookie credential credentials creds jwt bearer sshpass storepass keypass"
#define AMBIGUOUS_LAST_PARTS "key pass pwd pw pat auth"
#define SECRET_KEYS                                                                                       \
    "api access secret private auth license licence signing encryption deploy account master app client " \
    "ssh gpg aes hmac"
#define HARMLESS_KEYS "sort sorting primary foreign partition lookup map cache morton hilbert public tls"
#define SWITCHES "have has use enable disable with without no ask max min num jobserver"
#define ATTRIBUTES                                                                                         \
    "file path dir directory url uri name id type kind max min size len length count limit bits h header " \
    "stdin fd env prompt support enabled library libraries libs dirs cflags version export exports"

static bool equals_folded(const char *text, const char *lower, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if ((is_upper(text[i]) ? text[i] | 0x20 : text[i]) != lower[i])
            return false;
    return true;
}

static bool match(Span span, const char *words, bool whole)
{
    while (*words) {
        size_t size = 0;

        while (words[size] && words[size] != ' ')
            size++;
        if ((whole ? size == span_size(span) : size <= span_size(span)) &&
            equals_folded(span.end - size, words, size))
            return true;
        words += size + (words[size] == ' ');
    }
    return false;
}

bool span_is_among(Span span, const char *words)
{
    return match(span, words, true);
}

/* Takes the first part off NAME. Parts are divided as in a_b, a-b, a.b and aB, and lose a number at their
 * end; the last is empty. */
static Span take_part(Span *name)
{
    while (name->start < name->end && !is_alphanumeric(*name->start))
        name->start++;

    Span part = {name->start, name->start};

    while (part.end < name->end && is_alphanumeric(*part.end) &&
           !(part.end > part.start && is_upper(*part.end) && is_lower(part.end[-1])))
        part.end++;
    name->start = part.end;
    while (span_size(part) > 1 && is_digit(part.end[-1]))
        part.end--;
    return part;
}

/* Of a name that ends with PART. */
static Secrecy part_secrecy(Span previous, Span part)
{
    if (match(part, SECRET_ENDINGS, false))
        return NAME_SECRET;
    if (match(part, "token", false))
        return NAME_TOKEN;
    return span_is_among(part, "key keys") && span_is_among(previous, SECRET_KEYS) ? NAME_SECRET
                                                                                   : NAME_HARMLESS;
}

Secrecy name_secrecy(Span name)
{
    const bool starts_in_lower_case = is_lower(*name.start);
    Span last = {0}, previous = {0};
    Secrecy secrecy = NAME_HARMLESS;
    bool is_candidate = false;

    if (text_starts_with(name.start, "-D") || text_starts_with(name.start, "-P"))
        name.start += 2;
    for (Span part = take_part(&name); span_size(part); part = take_part(&name)) {
        if (!last.start && span_is_among(part, SWITCHES))
            return NAME_HARMLESS;
        previous = last;
        last = part;
        secrecy = part_secrecy(previous, last);
        is_candidate |= secrecy != NAME_HARMLESS;
    }
    if (secrecy != NAME_HARMLESS)
        return secrecy;
    if (span_is_among(last, TOKEN_LAST_PARTS))
        return NAME_TOKEN;
    if (span_is_among(last, "key") && span_is_among(previous, HARMLESS_KEYS))
        return NAME_HARMLESS;
    if (span_is_among(last, "key") && starts_in_lower_case && !previous.start)
        return NAME_COMMON;
    if (span_is_among(last, AMBIGUOUS_LAST_PARTS) || (is_candidate && !span_is_among(last, ATTRIBUTES)))
        return NAME_AMBIGUOUS;
    return span_is_among(last, "keys tokens") ? NAME_COMMON : NAME_HARMLESS;
}

Secrecy option_secrecy(Span word)
{
    if (*word.start != '-')
        return span_is_among(word, "bearer _authtoken aws_secret_access_key aws_session_token")
                   ? NAME_TOKEN
                   : NAME_HARMLESS;
    if (span_is_among(word, "-passin -passout"))
        return NAME_SECRET;

    /* After one dash may come a compiler's option with its value: -DTOKEN, -lsecret, -otoken.o. */
    const bool is_long = word.start[1] == '-' || (is_lower(word.start[1]) && word.start[1] != 'l');

    return is_long && !span_find(word, '.') ? name_secrecy(word) : NAME_HARMLESS;
}

static size_t longest_alphanumeric_run(Span word)
{
    size_t longest = 0, run = 0;

    for (const char *at = word.start; at < word.end; at++) {
        run = is_alphanumeric(*at) ? run + 1 : 0;
        longest = run > longest ? run : longest;
    }
    return longest;
}

bool value_is_placeholder(Span value)
{
    const char *at = value.start;

    return span_is_among(value, "0 1 on off true false yes no none null %s {} ...") ||
           (at[0] == '$' && is_one_of(at[1], "({"));
}

bool value_is_ordinary(Span value)
{
    enum { MOST_DIGITS = 3, LONGEST_NUMBER = 12 };
    const char *at = value.start, *after_digits = skip(at, "0123456789");

    if (after_digits > at)
        return after_digits - at <= MOST_DIGITS && span_size(value) <= LONGEST_NUMBER &&
               skip(after_digits, "0123456789.,+-edn") >= value.end;
    if (*at == '/')
        return is_lower(at[1]) && is_lower(at[2]) && is_lower(at[3]);
    return text_starts_with(at, "./") || text_starts_with(at, "../") || text_starts_with(at, "~/") ||
           match(value, ".pem .key .txt .json .dat", false) || (span_find(value, '(') && *value.end == ')');
}

bool value_looks_random(Span value)
{
    enum { SHORTEST_WITH_DIGIT = 7, SHORTEST_WITHOUT = 24 };
    size_t size = 0;
    bool has_digit = false, found = false;

    for (const char *at = value.start; at < value.end; at++) {
        if (is_one_of(*at, " %("))
            return false;
        size = is_one_of(*at, "_.,:/\\") ? 0 : size + 1;
        has_digit = size && (has_digit || is_digit(*at));
        found |= has_digit && size >= SHORTEST_WITH_DIGIT;
    }
    return (found || longest_alphanumeric_run(value) >= SHORTEST_WITHOUT) && !value_is_ordinary(value);
}

Span base64_line_at(const char *at)
{
    /* In random bytes, 24 of 60 are capitals. A path or a name has fewer, and hexadecimal has one case. */
    enum { SHORTEST = 60, FEWEST_OF_A_CASE = 12 };
    int upper = 0, lower = 0, digits = 0;
    const char *end = at;

    for (; is_alphanumeric(*end) || is_one_of(*end, "+/"); end++) {
        upper += is_upper(*end);
        lower += is_lower(*end);
        digits += is_digit(*end);
        if (end - at == SHORTEST - 1 && (upper < FEWEST_OF_A_CASE || lower < FEWEST_OF_A_CASE || !digits))
            return (Span){0};
    }
    return end - at >= SHORTEST && !equals_folded(at, "abcdef", strlen("abcdef")) ? (Span){at, end}
                                                                                  : (Span){0};
}

bool has_token_shape(Span word)
{
    enum { SHORTEST_TOKEN = 20 };

    /* A prefix that could also start a file's name needs a long run of letters and digits after it. */
    static const struct {
        char prefix[12];
        unsigned char run;
    } shapes[] = {
        {"ghp_", 16},   {"gho_", 16}, {"ghu_", 16}, {"ghs_", 16},  {"ghr_", 16},    {"github_pat_", 0},
        {"glpat-", 0},  {"glrt-", 0}, {"gldt-", 0}, {"glptt-", 0}, {"glcbt-", 0},   {"dckr_pat_", 0},
        {"AKIA", 20},   {"ASIA", 20}, {"AIza", 0},  {"ya29.", 0},  {"eyJ", 12},     {"AKCp", 20},
        {"xoxb-", 0},   {"xoxp-", 0}, {"xoxa-", 0}, {"xapp-", 10}, {"sk_live_", 0}, {"sk_test_", 16},
        {"sk-", 20},    {"hf_", 30},  {"npm_", 30}, {"pypi-", 30}, {"hvs.", 16},    {"sk-proj-", 0},
        {"sk-ant-", 0},
    };

    if (span_size(word) < SHORTEST_TOKEN)
        return false;
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        if (text_starts_with(word.start, shapes[i].prefix))
            return longest_alphanumeric_run(word) >= shapes[i].run;
    return false;
}
