/* A file's owner, mode, access control list (ACL) and extended attributes: all that a new file must
 * take over from the one that it replaces. */
#ifndef FALLWAY_OS_PERMISSIONS_H
#define FALLWAY_OS_PERMISSIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

typedef struct file_permissions {
    uid_t owner;
    gid_t group;
    mode_t special; /* the set-id and sticky bits */
    void *acl; /* in the kernel's form, where a plain mode is three entries; the caller frees it */
    size_t acl_size;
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
