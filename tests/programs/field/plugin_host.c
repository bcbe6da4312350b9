/* plugin_host [PLUGIN SECONDS]...: runs plugins one after the other, and says where each was loaded. */
#include "plugin.h"

int main(int argc, char **argv)
{
    for (int i = 1; i + 1 < argc; i += 2) {
        Plugin plugin = plugin_open(argv[i]);
        tell("address.%d=%lu", i / 2, (unsigned long)plugin.run);
        plugin.run(atof(argv[i + 1]));
        CHECK(dlclose(plugin.handle) == 0);
    }
}
