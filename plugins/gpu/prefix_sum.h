/* What prefix_sum.cl and its driver agree on. */
#ifndef FALLWAY_GPU_PREFIX_SUM_H
#define FALLWAY_GPU_PREFIX_SUM_H

#define PREFIX_GROUP 256
#define PREFIX_ITEMS 4 /* values to a thread in each round */
#define PREFIX_ROUND (PREFIX_GROUP * PREFIX_ITEMS)

#endif
