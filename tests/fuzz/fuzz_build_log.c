/* A build log, and a text whose secrets are to be masked. */
#include "format/build_log.h"
#include "format/secrets.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *arguments = g_malloc0(size + 1);
    BuildLogReader reader = {data, data + size};
    BuildRecord record;

    while (build_log_next(&reader, &record))
        g_assert(reader.next <= reader.end);
    memcpy(arguments, data, size);

    const size_t masked = secrets_mask_arguments(arguments, size + 1);

    g_assert(masked > 0 && masked <= size + 1 && !arguments[masked - 1]);
    for (SecretsSyntax syntax = SECRETS_IN_PROSE; syntax <= SECRETS_IN_SOURCE; syntax++) {
        g_autofree char *text = g_strndup((const char *)data, size);

        secrets_mask_text(text, syntax);
        g_assert(strlen(text) <= size);
    }
    return 0;
}
