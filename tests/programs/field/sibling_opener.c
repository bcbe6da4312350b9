/* A plugin that opens another by its bare name, which only its own RUNPATH can find. */
#include "plugin.h"

void run(double seconds)
{
    plugin_open("libsibling.so").run(seconds);
}
