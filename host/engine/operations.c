#include "engine/operations.h"

#include "ops/align/operation.h"
#include "ops/replace/operation.h"
#include "ops/tiles/operation.h"
#include "ops/tokenize/operation.h"

const operation_class *const operations[OPERATION_COUNT] = {
    [FWY_OPERATION_REPLACE] = &replace_operation,
    [FWY_OPERATION_TOKENIZE] = &tokenize_operation,
    [FWY_OPERATION_DECOMPRESS] = &tiles_operation,
    [FWY_OPERATION_ALIGN] = &align_operation,
};

const char *fwy_operation_name(fwy_operation operation)
{
    return (size_t)operation < OPERATION_COUNT ? operations[operation]->name : NULL;
}
