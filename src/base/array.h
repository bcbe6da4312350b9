/* What GArray lacks. */
#pragma once

#include <glib.h>

/* Points ITEM to each element in turn. The body must not add any. */
#define ARRAY_FOR_EACH(Type, item, array)                                                                 \
    for (Type *item = (Type *)(array)->data; (array)->len && item < (Type *)(array)->data + (array)->len; \
         item++)
