#include "agent/requests.h"

#include <dlfcn.h>
#include <hotloop.h>

#include "agent/system.h"
#include "agent/window.h"

static __typeof__(hotloop_confstr) *next_confstr;

void requests_find_original(void)
{
    if (!next_confstr)
        next_confstr = dlsym(RTLD_NEXT, "confstr");
}

INTERPOSED size_t hotloop_confstr(int request, const char *text, size_t length)
{
    switch (request) {
    case HOTLOOP_REQUEST_PAUSE:
    case HOTLOOP_REQUEST_RESUME:
        window_set_paused(request == HOTLOOP_REQUEST_PAUSE);
        return 0;
    case HOTLOOP_REQUEST_BEGIN:
        regions_begin(text, length);
        return 0;
    case HOTLOOP_REQUEST_END:
        regions_end();
        return 0;
    default:
        requests_find_original();
        return next_confstr(request, text, length);
    }
}
