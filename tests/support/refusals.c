#include "support/refusals.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

static _Atomic int64_t countdown = -1; /* until the failure; negative while none is planned */
static atomic_bool is_lasting;
static atomic_bool has_refused;

static bool is_refused(void)
{
    if (countdown < 0)
        return false;
    if (countdown > 0 && --countdown > 0)
        return false;
    countdown = is_lasting ? 0 : -1;
    has_refused = true;
    errno = ENOMEM;
    return true;
}

/* The linker sends the library's calls here. */
#define WRAP(type, name, failure, parameters, arguments)           \
    type __real_##name parameters;                                 \
    type __wrap_##name parameters;                                 \
    type __wrap_##name parameters                                  \
    {                                                              \
        return is_refused() ? (failure) : __real_##name arguments; \
    }

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
 */
WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(void *, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(void *, aligned_alloc, NULL, (size_t alignment, size_t size), (alignment, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(int, vasprintf, -1, (char **text, const char *format, va_list list), (text, format, list))
WRAP(int, memfd_create, -1, (const char *name, unsigned flags), (name, flags))
WRAP(int, socketpair, -1, (int domain, int type, int protocol, int *ends),
     (domain, type, protocol, ends))
WRAP(void *, mmap, MAP_FAILED, (void *at, size_t size, int access, int flags, int fd, off_t offset),
     (at, size, access, flags, fd, offset))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t * thread, const pthread_attr_t *how, void *(*run)(void *), void *argument),
     (thread, how, run, argument))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */

void refusals_plan(int64_t request, bool lasts)
{
    has_refused = false;
    is_lasting = lasts;
    countdown = request;
}

bool refusals_end(void)
{
    countdown = -1;
    return has_refused;
}
