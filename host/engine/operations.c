#include "dispatch/task.h"
#include "support/util.h"

/* An operation's number is also its slot in a plugin. */
static const struct {
    const char *name;
    const operation_class *class;
} operations[] = {
    [FWY_SLOT_REPLACE] = {"replace", &replace_operation},
    [FWY_SLOT_TOKENIZE] = {"tokenize", &tokenize_operation},
    [FWY_SLOT_DECOMPRESS_TILES] = {"decompress", &tiles_operation},
    [FWY_SLOT_ALIGN] = {"align", &align_operation},
};

const char *fwy_operation_name(fwy_operation operation)
{
    return (size_t)operation < COUNT_OF(operations) ? operations[operation].name : NULL;
}

const operation_class *operation_class_of(fwy_operation operation)
{
    return operations[operation].class;
}
