#include "analyze/manifest_facts.h"

#include "base/quote.h"

void facts_copy_manifest(Facts *facts, const Manifest *manifest)
{
    g_auto(GStrv) words = manifest_masked_command(manifest);
    g_autofree char *command = quote_command((const char *const *)words);

    facts->name = facts_keep(facts, manifest->name);
    facts->command = facts_keep(facts, command);
    facts->directory = facts_keep(facts, manifest->directory);
    facts->started = facts_keep(facts, manifest->started);
    facts->wall_ns = MAX(manifest->wall_ns, NONE);
    facts->cpu_ns = MAX(manifest->cpu_ns, NONE);
    facts->exit_status = MAX(manifest->exit_status, NONE);
    facts->signal = MAX(manifest->signal, NONE);
    for (guint i = 0; i < manifest->warnings->len; i++) {
        const ManifestWarning *warning = manifest->warnings->pdata[i];

        facts_warn(facts, warning->code, warning->remedy, "%s", warning->message);
    }
    settings_merge(&facts->settings, &manifest->settings);
}
