/* Lets a program tell hotloop what to measure. For C and C++; hotloop.f90 is the same for Fortran.
 *
 *     hotloop_pause();                 set_up();
 *     hotloop_resume();
 *     hotloop_region_begin("solve");   solve();
 *     hotloop_region_end();
 *
 * There is nothing to link. Without hotloop each call returns at once and changes nothing, so they can stay
 * in a production build, and this file may be copied into a project. */
#ifndef HOTLOOP_H
#define HOTLOOP_H

#include <errno.h>
#include <stddef.h>
#include <string.h>

/* A request is a call of libc's confstr with a name that libc does not know, and that hotloop intercepts.
 * Unlike a weak symbol, that works in executables that are not position-independent, and from Fortran.
 * Programs are built with these numbers, so they never change. */
enum {
    HOTLOOP_REQUEST_PAUSE = 0x484c0001,
    HOTLOOP_REQUEST_RESUME = 0x484c0002,
    HOTLOOP_REQUEST_BEGIN = 0x484c0003,
    HOTLOOP_REQUEST_END = 0x484c0004
};

#ifdef __cplusplus
extern "C" {
#endif

/* Under a name of its own, which _FORTIFY_SOURCE does not redirect and strict ISO C does not hide. */
extern size_t hotloop_confstr(int request, const char *text, size_t length) __asm__("confstr");

static __inline__ void hotloop_request(int request, const char *text, size_t length)
{
    const int error = errno;

    hotloop_confstr(request, text, length);
    errno = error;
}

/* Stops sampling and counting in every thread of this process. Pauses do not nest. */
static __inline__ void hotloop_pause(void)
{
    hotloop_request(HOTLOOP_REQUEST_PAUSE, "", 0);
}

static __inline__ void hotloop_resume(void)
{
    hotloop_request(HOTLOOP_REQUEST_RESUME, "", 0);
}

/* The calling thread enters a region, within the one that it is in. NAME is copied. */
static __inline__ void hotloop_region_begin(const char *name)
{
    hotloop_request(HOTLOOP_REQUEST_BEGIN, name, name ? strlen(name) : 0);
}

/* It leaves the region that it entered last. */
static __inline__ void hotloop_region_end(void)
{
    hotloop_request(HOTLOOP_REQUEST_END, "", 0);
}

#ifdef __cplusplus
}

/* A region that lasts to the end of a scope: HotloopRegion region("solve"); */
class HotloopRegion
{
  public:
    explicit HotloopRegion(const char *name)
    {
        hotloop_region_begin(name);
    }
    ~HotloopRegion()
    {
        hotloop_region_end();
    }

  private:
    HotloopRegion(const HotloopRegion &);
    HotloopRegion &operator=(const HotloopRegion &);
};
#endif

#endif
