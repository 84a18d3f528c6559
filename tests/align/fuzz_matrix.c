/* No entry of a matrix is above its stated best, and padding scores 0. */
#include <stdlib.h>

#include "ops/align/matrix.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fwy_matrix *matrix;
    if (fwy_matrix_open_memory(data, size, NULL, &matrix) != FWY_OK)
        return 0;
    const fwy_align_scoring *const scoring = &matrix->scoring;
    for (size_t row = 0; row < FWY_ALIGN_TABLE_SIZE; row++)
        for (size_t column = 0; column < FWY_ALIGN_TABLE_SIZE; column++)
            if (scoring->matrix[row][column] > scoring->best ||
                scoring->matrix[row][FWY_ALIGN_CODES])
                abort();
    fwy_matrix_close(matrix);
    return 0;
}
