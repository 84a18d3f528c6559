/* Amounts of work, for the reasons that a report gives. */
#ifndef FALLWAY_BASE_UNITS_H
#define FALLWAY_BASE_UNITS_H

#include <fallway.h>

#include "support/units.h"

static inline shown show_work(fwy_operation operation, uint64_t work)
{
    return show_amount((double)work, operation == FWY_OPERATION_ALIGN ? "cells" : "B");
}

#endif
