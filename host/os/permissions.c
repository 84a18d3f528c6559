#include "os/permissions.h"

#include <errno.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "support/util.h"

#define ACL_ATTRIBUTE "system.posix_acl_access"
#define ALL_RIGHTS (ACL_READ | ACL_WRITE | ACL_EXECUTE)
#define NO_ID ((uint32_t)ACL_UNDEFINED_ID)

typedef struct posix_acl_xattr_entry acl_entry;

typedef struct plain_acl {
    struct posix_acl_xattr_header header;
    acl_entry entries[3];
} plain_acl;

static acl_entry *entries_begin(const file_permissions *self)
{
    return (acl_entry *)((char *)self->acl + offsetof(plain_acl, entries));
}

static acl_entry *entries_end(const file_permissions *self)
{
    return (acl_entry *)((char *)self->acl + self->acl_size);
}

static bool is_absent(int error)
{
    return error == ENODATA || error == ENOTSUP;
}

static ssize_t get_acl(const char *path, int fd, void *data, size_t size)
{
    return path ? getxattr(path, ACL_ATTRIBUTE, data, size)
                : fgetxattr(fd, ACL_ATTRIBUTE, data, size);
}

bool permissions_read(file_permissions *self, const char *path, int fd, const struct stat *about)
{
    const mode_t mode = about->st_mode;
    *self = (file_permissions){about->st_uid, about->st_gid, mode & ALLPERMS & ~ACCESSPERMS};
    ssize_t size = get_acl(path, fd, NULL, 0);
    if (size == 0 || (size < 0 && is_absent(errno))) {
        const plain_acl plain = {{POSIX_ACL_XATTR_VERSION},
                                 {{ACL_USER_OBJ, mode >> 6 & ALL_RIGHTS, NO_ID},
                                  {ACL_GROUP_OBJ, mode >> 3 & ALL_RIGHTS, NO_ID},
                                  {ACL_OTHER, mode & ALL_RIGHTS, NO_ID}}};
        self->acl = malloc(sizeof plain);
        if (self->acl)
            memcpy(self->acl, &plain, self->acl_size = sizeof plain);
        return self->acl;
    }
    if (size < 0 || !(self->acl = malloc((size_t)size)))
        return false;
    size = get_acl(path, fd, self->acl, (size_t)size);
    self->acl_size = size > 0 ? (size_t)size : 0;
    return size > 0;
}

static unsigned rights_of(const file_permissions *self, unsigned tag, unsigned if_absent)
{
    for (acl_entry *entry = entries_begin(self); entry < entries_end(self); entry++)
        if (entry->e_tag == tag)
            return entry->e_perm;
    return if_absent;
}

/* Whether the entry is one of those that the mask limits. */
static bool is_masked(const acl_entry *entry)
{
    return entry->e_tag & (ACL_USER | ACL_GROUP_OBJ | ACL_GROUP);
}

static bool can_read(const file_permissions *self, const acl_entry *entry)
{
    return entry->e_perm & ACL_READ &&
           (!is_masked(entry) || rights_of(self, ACL_MASK, ALL_RIGHTS) & ACL_READ);
}

/* Whether each entry with one of these tags can read. */
static bool all_can_read(const file_permissions *self, unsigned tags)
{
    for (acl_entry *entry = entries_begin(self); entry < entries_end(self); entry++)
        if (entry->e_tag & tags && !can_read(self, entry))
            return false;
    return true;
}

/* Identifies the user or group of an entry: its id times two, plus one for a group. */
static uint64_t party_of(const file_permissions *self, const acl_entry *entry)
{
    const uint32_t id = entry->e_tag == ACL_USER_OBJ    ? self->owner
                        : entry->e_tag == ACL_GROUP_OBJ ? self->group
                                                        : entry->e_id;
    return (uint64_t)id << 1 | !(entry->e_tag & (ACL_USER_OBJ | ACL_USER));
}

/* Whether that user or group can certainly read the file. Group membership is unknown here, so a
 * user needs an entry of their own, and a group fails if any named user is denied. */
static bool lets_in(const file_permissions *self, uint64_t party)
{
    for (acl_entry *entry = entries_begin(self); entry < entries_end(self); entry++)
        if (party_of(self, entry) == party && can_read(self, entry))
            return !(party & 1) || all_can_read(self, ACL_USER);
    return false;
}

void permissions_narrow(file_permissions *self, const file_permissions *input)
{
    if (all_can_read(input, ACL_USER | ACL_GROUP_OBJ | ACL_GROUP | ACL_OTHER) ||
        (self->group == input->group && self->acl_size == input->acl_size &&
         memcmp(self->acl, input->acl, self->acl_size) == 0))
        return;
    /* The kernel keeps the mask after the entries that it limits. */
    unsigned granted = 0;
    for (acl_entry *entry = entries_begin(self); entry < entries_end(self); entry++) {
        if (entry->e_tag == ACL_OTHER ||
            (is_masked(entry) && !lets_in(input, party_of(self, entry))))
            entry->e_perm = 0;
        if (is_masked(entry))
            granted |= entry->e_perm;
        if (entry->e_tag == ACL_MASK)
            entry->e_perm &= granted;
    }
}

bool permissions_give_owner(file_permissions *self, int fd)
{
    if (fchown(fd, self->owner, self->group) == 0)
        return true;
    self->special = 0;
    if (fchown(fd, (uid_t)-1, self->group) == 0)
        return true;
    /* The file changes group, so people move between its group and its "others". Both classes get
     * only the rights that both had, so that nobody gains any. */
    const unsigned shared = rights_of(self, ACL_GROUP_OBJ, 0) & rights_of(self, ACL_OTHER, 0) &
                            rights_of(self, ACL_MASK, ALL_RIGHTS);
    for (acl_entry *entry = entries_begin(self); entry < entries_end(self); entry++)
        if (entry->e_tag & (ACL_GROUP_OBJ | ACL_OTHER))
            entry->e_perm = all_can_read(self, ACL_GROUP) ? shared : 0;
    struct stat about;
    if (fstat(fd, &about) != 0)
        return false;
    self->group = about.st_gid;
    return true;
}

bool permissions_apply(const file_permissions *self, int fd)
{
    /* Without an ACL of its own, the file must not keep one that its folder gave it. */
    if (self->acl_size > sizeof(plain_acl)
            ? fsetxattr(fd, ACL_ATTRIBUTE, self->acl, self->acl_size, 0) != 0
            : fremovexattr(fd, ACL_ATTRIBUTE) != 0 && !is_absent(errno) && errno != EPERM)
        return false;
    const mode_t group = rights_of(self, ACL_MASK, rights_of(self, ACL_GROUP_OBJ, 0));
    const mode_t mode = self->special | rights_of(self, ACL_USER_OBJ, 0) << 6 | group << 3 |
                        rights_of(self, ACL_OTHER, 0);
    /* FAT and its like have no modes, and say so in either way. */
    return fchmod(fd, mode) == 0 || errno == EPERM || errno == ENOTSUP;
}

/* `scratch` has room for two values. */
static bool copy_attribute(const char *path, int fd, const char *name, char *scratch)
{
    static const char *const left_out[] = {ACL_ATTRIBUTE, "security.capability", "security.ima",
                                           "security.evm"};
    for (size_t i = 0; i < COUNT_OF(left_out); i++)
        if (strcmp(name, left_out[i]) == 0)
            return true;
    const ssize_t size = getxattr(path, name, scratch, XATTR_SIZE_MAX);
    if (size < 0)
        return is_absent(errno);
    /* A security label is mostly right already, and we may not be allowed to set it. */
    char *const present = scratch + XATTR_SIZE_MAX;
    return (fgetxattr(fd, name, present, XATTR_SIZE_MAX) == size &&
            memcmp(scratch, present, (size_t)size) == 0) ||
           fsetxattr(fd, name, scratch, (size_t)size, 0) == 0;
}

bool attributes_copy(const char *path, int fd)
{
    char *const names = malloc(XATTR_LIST_MAX + 2 * XATTR_SIZE_MAX);
    if (!names)
        return false;
    const ssize_t size = listxattr(path, names, XATTR_LIST_MAX);
    bool is_copied = size >= 0 || errno == ENOTSUP || errno == ENOENT;
    for (ssize_t at = 0; is_copied && at < size; at += (ssize_t)strlen(names + at) + 1)
        is_copied = copy_attribute(path, fd, names + at, names + XATTR_LIST_MAX);
    free(names);
    return is_copied;
}
