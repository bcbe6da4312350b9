#include "count/refusal.h"

const char *refusal_reason(Refusal refusal)
{
    static const char *const reasons[REFUSAL_COUNT] = {
        [REFUSAL_NONE] = "counted",
        [REFUSAL_UNRESOLVED_JUMP] = "a jump with unknown targets",
        [REFUSAL_UNKNOWN_ENTRANCE] = "an unknown way into it",
        [REFUSAL_NO_ROOM] = "no room for a patch",
        [REFUSAL_NOT_CODE] = "it may hold data",
        [REFUSAL_UNMOVABLE] = "an instruction that cannot be moved",
        [REFUSAL_TOO_LARGE] = "too large",
        [REFUSAL_RELOCATED] = "the program moves it",
        [REFUSAL_UNKNOWN_INSTRUCTION] = "an instruction that hotloop does not know",
        [REFUSAL_EXPOSED] = "the program reads its code",
    };

    return reasons[refusal];
}
