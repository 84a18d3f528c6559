/* Writing files that appear whole or not at all. */
#ifndef FALLWAY_OUTPUT_H
#define FALLWAY_OUTPUT_H

#include <fallway/buffers.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * A file that appears whole or not at all. It is staged: it has no name until it is committed, so
 * a program that fails or is killed leaves nothing behind. One thread at a time.
 *
 * It may replace a file, even one of its inputs, and then keeps that file's mode, ACL and extended
 * attributes, and its owner and group as far as this process may give them. A symbolic link goes
 * on naming it. A file with a second hard link is refused, since that would keep the old contents.
 *
 * What has no place to be staged is written directly: a pipe, a device, "-" for standard output,
 * or a descriptor's name such as /dev/fd/3. That is refused if it leads to one of the inputs.
 */
typedef struct fwy_output fwy_output;

enum {
    /* Refuse a path that would be written directly. */
    FWY_OUTPUT_REQUIRE_STAGED = 1
};

typedef struct fwy_output_options {
    size_t struct_size;
    uint64_t flags; /* FWY_OUTPUT_REQUIRE_STAGED, or 0 */
    /* The paths that the result is made from, ended by NULL; "-" is standard input. A staged output
     * is closed to each user and group, but for its owner, that might not read all of them. */
    const char *const *inputs;
} fwy_output_options;

FWY_API fwy_status fwy_output_open(const char *path, const fwy_output_options *options,
                                   fwy_output **output);

/* Discards a staged output that has not been committed. */
FWY_API void fwy_output_close(fwy_output *output);

/* A sink that appends to the output, which must outlive it. fwy_buffer_assign writes plain bytes
 * to it. Once a write has failed, so does the commit. */
FWY_API fwy_status fwy_output_open_sink(fwy_output *output, fwy_buffer **sink);

/* Lends the descriptor until the commit, for a caller that does its own writing and checks it. */
FWY_API int fwy_output_descriptor(const fwy_output *output);

/* Whether it is staged. Its descriptor is then a new file's, which can seek and be read back. */
FWY_API bool fwy_output_is_staged(const fwy_output *output);

/* Gives `count` outputs their names, none until all are known to be written. Only a kill or a
 * failed rename can then come between two of them. The thread's signals wait meanwhile. It does not
 * wait for the disk: to outlast a power cut, fsync each descriptor first. Whatever the outcome, the
 * outputs can then only be closed. */
FWY_API fwy_status fwy_output_commit(fwy_output *const *outputs, size_t count);

#ifdef __cplusplus
}
#endif

#endif
