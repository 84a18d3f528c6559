#ifndef FALLWAY_DISPATCH_REPORT_H
#define FALLWAY_DISPATCH_REPORT_H

#include <fallway.h>

#define REPORT_REASON_SIZE 256

/* Copies the entry, or adds it to the one that it repeats. `self` may be NULL. It cannot fail. */
void report_add(fwy_report *self, const fwy_report_entry *entry);

/* Adds all the entries of `other`, and clears it. Either may be NULL. */
void report_take(fwy_report *self, fwy_report *other);

#endif
