/* Local variables that are released when they go out of scope, so that a function can return early
 * from any line without leaking. Always initialise one where it is declared:
 *
 *     SCOPED(bytes_free) bytes text = {0};
 *     SCOPED_HANDLE(fwy_buffer) output = NULL;
 *
 * clang-tidy's analyser does not see the release, so it reports a leak if the same file allocates.
 */
#ifndef FALLWAY_SUPPORT_SCOPED_H
#define FALLWAY_SUPPORT_SCOPED_H

/* `release` is given the variable's address. */
#define SCOPED(release) __attribute__((cleanup(release)))

/* A pointer that TYPE_close releases. Each such type needs a DEFINE_SCOPED_HANDLE. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type */
#define SCOPED_HANDLE(type) SCOPED(type##_close_scoped) type *
#define DEFINE_SCOPED_HANDLE(type)                        \
    static inline void type##_close_scoped(type **handle) \
    {                                                     \
        type##_close(*handle);                            \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
