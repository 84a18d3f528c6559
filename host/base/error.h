/* Failing with a message. The message belongs to the thread; a step of a parallel loop hands its
 * failure to the calling thread as data. */
#ifndef FALLWAY_BASE_ERROR_H
#define FALLWAY_BASE_ERROR_H

#include <fallway.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define ERROR_MESSAGE_SIZE 2048

/* Returns from the calling function unless `expression` is FWY_OK. */
#define TRY(expression)                         \
    do {                                        \
        const fwy_status tried_ = (expression); \
        if (tried_ != FWY_OK)                   \
            return tried_;                      \
    } while (0)

void error_set(const char *format, ...) PRINTF_LIKE(1);
void error_set_errno(const char *format, ...) PRINTF_LIKE(1);
void error_prefix(const char *format, ...) PRINTF_LIKE(1);

/* Macros, so that the compiler and the analyser see which status comes back. */

/* Messages are lower case, with no final stop: "reads.fa:12: no header before the sequence". */
#define fail(status, ...) (error_set(__VA_ARGS__), (status))

/* FWY_IO_ERROR, with errno's text after the message. */
#define fail_errno(...) (error_set_errno(__VA_ARGS__), FWY_IO_ERROR)

#define fail_no_memory() fail(FWY_NO_MEMORY, "out of memory")

/* Says where the current failure happened: "PLACE: MESSAGE". */
#define fail_within(status, ...) (error_prefix(__VA_ARGS__), (status))

/* Guards a public function's arguments. */
#define REQUIRE(condition)                                                      \
    do {                                                                        \
        if (!(condition))                                                       \
            return fail(FWY_BAD_ARGUMENT, "%s needs %s", __func__, #condition); \
    } while (0)

#endif
