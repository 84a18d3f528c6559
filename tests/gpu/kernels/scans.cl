#include "gpu/scan.clh"

/* Four words to a thread: its value, then the sum and the maximum before it, and the total. */
KERNEL(GROUP) scans(GLOBAL u32 *words)
{
    GROUP_SHARED u32 space[SCAN_SPACE(GROUP)];
    GLOBAL u32 *const mine = words + 4 * local_id();
    const u32 value = mine[0];
    u32 total;
    u32 greatest;
    mine[1] = group_scan_u32(value, space, GROUP, &total);
    mine[2] = group_scan_max_u32(value, space, GROUP, &greatest);
    mine[3] = total;
}
