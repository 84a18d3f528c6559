/* Amounts and times, as people read them. */
#ifndef FALLWAY_SUPPORT_UNITS_H
#define FALLWAY_SUPPORT_UNITS_H

#include <stdio.h>

#include "support/util.h"

typedef struct shown {
    char text[32];
} shown;

/* Such as "1.25 GB" or "310 MCUPS". */
static inline shown show_amount(double amount, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t power = 0;
    for (; amount >= 999.5 && power + 1 < COUNT_OF(prefixes); power++)
        amount /= 1000;
    shown result;
    snprintf(result.text, sizeof result.text, "%.3g %s%s", amount, prefixes[power], unit);
    return result;
}

static inline shown show_time(double seconds)
{
    shown result;
    if (seconds < 0.9995e-3)
        snprintf(result.text, sizeof result.text, "%.3g us", seconds * 1e6);
    else if (seconds < 0.9995)
        snprintf(result.text, sizeof result.text, "%.3g ms", seconds * 1e3);
    else
        snprintf(result.text, sizeof result.text, "%.1f s", seconds);
    return result;
}

#endif
