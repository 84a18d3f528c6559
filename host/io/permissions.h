/* Who may use a file, and the rest of what a file hands on to the one that replaces it. */
#ifndef FALLWAY_IO_PERMISSIONS_H
#define FALLWAY_IO_PERMISSIONS_H

#include <sys/stat.h>

#include "base/bytes.h"

/* Zeroed, it may be freed. */
typedef struct file_permissions {
    uid_t owner;
    gid_t group;
    mode_t special; /* the set-id and sticky bits */
    bytes acl;      /* in the kernel's form; a plain mode is an ACL of three entries */
} file_permissions;

/* Each of these returns false with errno set. */

/* Of the file that `about` describes, which is at `path`, or if that is NULL open as `fd`. */
bool permissions_read(file_permissions *self, const char *path, int fd, const struct stat *about);

/* Gives `fd` the owner and group as far as we may, and takes out of `self` what would otherwise
 * pass to others. */
bool permissions_give_owner(file_permissions *self, int fd);

/* Takes all rights from each user and group, but for the owner, that might not read `input`. */
void permissions_narrow(file_permissions *self, const file_permissions *input);

/* Sets the ACL and the mode. Do it after the last write, which would clear the set-id bits. */
bool permissions_apply(const file_permissions *self, int fd);

/* Copies the extended attributes, but for the ACL and those that vouch for the old contents. */
bool attributes_copy(const char *path, int fd);

#endif
