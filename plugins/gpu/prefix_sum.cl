/* Prefix sums in two passes, with no waiting between groups. Each group owns `share` values. The
 * first pass totals each share; in the second a group adds up the totals before its own. */
#include "prefix_sum.h"
#include "scan.clh"

KERNEL(PREFIX_GROUP)
total_shares(SPAN(const u64, values), u64 count, u64 share, GLOBAL u64 *totals)
{
    GROUP_SHARED u64 space[SCAN_SPACE(PREFIX_GROUP)];
    OPEN_SPAN(values);
    const u64 start = group_id() * share;
    const u64 end = min(start + share, count);
    u64 sum = 0;
    for (u64 index = start + local_id(); index < end; index += PREFIX_GROUP)
        sum += values[index];
    u64 total;
    group_scan_u64(sum, space, PREFIX_GROUP, &total);
    if (local_id() == 0)
        totals[group_id()] = total;
}

KERNEL(PREFIX_GROUP)
scan_shares(SPAN(u64, values), u64 count, u64 share, GLOBAL const u64 *totals)
{
    GROUP_SHARED u64 space[SCAN_SPACE(PREFIX_GROUP)];
    OPEN_SPAN(values);
    u64 earlier = 0;
    for (u32 group = local_id(); group < group_id(); group += PREFIX_GROUP)
        earlier += totals[group];
    u64 carry;
    group_scan_u64(earlier, space, PREFIX_GROUP, &carry);

    for (u64 round = 0; round < share; round += PREFIX_ROUND) {
        const u64 first = group_id() * share + round + local_id() * PREFIX_ITEMS;
        u64 before[PREFIX_ITEMS];
        u64 sum = 0;
        for (u32 item = 0; item < PREFIX_ITEMS; item++) {
            before[item] = sum;
            sum += first + item < count ? values[first + item] : 0;
        }
        u64 total;
        const u64 base = carry + group_scan_u64(sum, space, PREFIX_GROUP, &total);
        /* The place after the last value gets the total. */
        for (u32 item = 0; item < PREFIX_ITEMS; item++) {
            if (first + item <= count)
                values[first + item] = base + before[item];
        }
        carry += total;
    }
}
