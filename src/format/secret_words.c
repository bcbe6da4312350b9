/* A name is judged by its parts, so that "tokenizer" and "bypass" hold no secret. */
#include "format/secret_words.h"

/* These count at the end of a part too, as in PGPASSWORD. */
#define SECRET_ENDINGS "password passwd passphrase secret token apikey accesskey secretkey privatekey"
#define SECRET_LAST_PARTS                                                                                  \
    "pass pwd pw pat auth authorization cookie credential credentials creds jwt bearer sshpass storepass " \
    "keypass"
#define KINDS_OF_KEY                                                                                      \
    "api access secret private auth license licence signing encryption deploy account master app client " \
    "ssh gpg"
#define SWITCHES "have has use enable disable with without no ask max min num"
#define ATTRIBUTES                                                                                         \
    "file path dir directory url uri name id type kind max min size len length count limit bits h header " \
    "stdin fd env prompt support enabled library libraries libs dirs cflags version export exports"

static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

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

/* Takes the first part off NAME. Parts are divided as in a_b, a-b, a.b and aB; the last is empty. */
static Span take_part(Span *name)
{
    while (name->start < name->end && !is_alphanumeric(*name->start))
        name->start++;

    Span part = {name->start, name->start};

    while (part.end < name->end && is_alphanumeric(*part.end) &&
           !(part.end > part.start && is_upper(*part.end) && is_lower(part.end[-1])))
        part.end++;
    name->start = part.end;
    return part;
}

Secrecy name_secrecy(Span name)
{
    Span last = {0}, previous = {0};
    bool is_suspect = false;

    if (text_starts_with(name.start, "-D") || text_starts_with(name.start, "-P"))
        name.start += 2;
    for (Span part = take_part(&name); span_size(part); part = take_part(&name)) {
        if (!last.start && span_is_among(part, SWITCHES))
            return NAME_HARMLESS;
        previous = last;
        last = part;
        is_suspect |= match(last, SECRET_ENDINGS, false) ||
                      (span_is_among(last, "key") && span_is_among(previous, KINDS_OF_KEY));
    }
    if (span_is_among(last, SECRET_LAST_PARTS))
        return NAME_SECRET;
    if (!is_suspect || span_is_among(last, ATTRIBUTES))
        return NAME_HARMLESS;
    return match(last, SECRET_ENDINGS " key", false) ? NAME_SECRET : NAME_SUSPECT;
}

bool announces_secret(Span word)
{
    if (text_starts_with(word.start, "--"))
        return name_secrecy(word) == NAME_SECRET;
    if (*word.start == '-')
        return span_is_among(word, "-password -pass -passin -passout -storepass -keypass -token -apikey");
    return span_is_among(word, "bearer _authtoken aws_secret_access_key aws_session_token");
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

bool has_token_shape(Span word)
{
    enum { SHORTEST_TOKEN = 20 };

    /* A prefix that could also start a file's name needs a long run of letters and digits after it. */
    static const struct {
        char prefix[12];
        unsigned char run;
    } shapes[] = {
        {"ghp_", 16},  {"gho_", 16}, {"ghu_", 16}, {"ghs_", 16},  {"ghr_", 16},    {"github_pat_", 0},
        {"glpat-", 0}, {"glrt-", 0}, {"gldt-", 0}, {"glptt-", 0}, {"glcbt-", 0},   {"dckr_pat_", 0},
        {"AKIA", 20},  {"ASIA", 20}, {"AIza", 0},  {"ya29.", 0},  {"eyJ", 12},     {"AKCp", 20},
        {"xoxb-", 0},  {"xoxp-", 0}, {"xoxa-", 0}, {"xapp-", 10}, {"sk_live_", 0}, {"sk_test_", 16},
        {"sk-", 20},   {"hf_", 30},  {"npm_", 30}, {"pypi-", 30}, {"hvs.", 16},
    };

    if (span_size(word) < SHORTEST_TOKEN)
        return false;
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        if (text_starts_with(word.start, shapes[i].prefix))
            return longest_alphanumeric_run(word) >= shapes[i].run;
    return false;
}
