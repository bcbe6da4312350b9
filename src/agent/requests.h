/* Where the calls of hotloop.h arrive. */
#pragma once

/* Looks up libc's confstr, so that its wrapper need not enter the loader later. */
void requests_find_original(void);
