/* Apart from share.c, so that `hotloop launch` can tell an experiment without linking all that records one.
 */
#include <string.h>

#include "record/share.h"

int share_rank_of(const char *name)
{
    guint64 number;

    return g_str_has_prefix(name, SHARE_FOLDER_PREFIX) &&
                   g_ascii_string_to_unsigned(name + strlen(SHARE_FOLDER_PREFIX), 10, 0, MOST_RANKS, &number,
                                              NULL)
               ? (int)number
               : -1;
}
