/* What GArray lacks. */
#pragma once

#include <glib.h>

/* Points ITEM to each element in turn. The body must not add any. An empty array may have no data. */
#define ARRAY_FOR_EACH(Type, item, array) \
    for (Type *item = (Type *)(array)->data; item && item < (Type *)(array)->data + (array)->len; item++)
