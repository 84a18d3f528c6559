/* No number in a node is NaN or plus infinity. */
#include <math.h>
#include <stdlib.h>

#include "ops/align/profiles.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fwy_profiles *profiles;
    if (fwy_profiles_open_memory(data, size, NULL, &profiles) != FWY_OK)
        return 0;
    const float *const numbers = (const float *)profiles->nodes.data;
    for (size_t index = 0; index < profiles->nodes.size / sizeof *numbers; index++)
        if (!(numbers[index] < INFINITY))
            abort();
    fwy_profiles_close(profiles);
    return 0;
}
