/* Writes each OpenCL program into the current folder as the plugin would give it to a driver: the
 * text as NAME-N.cl, and the build options as NAME-N.options. */
#include <stdio.h>
#include <stdlib.h>

#include "gpu/catalog.h"
#include "gpu/programs.h"
#include "opencl/opencl_device.h"

static FILE *create(const gpu_program *program, size_t index, const char *suffix)
{
    char name[128];
    snprintf(name, sizeof name, "%s-%zu.%s", program->source->name, index, suffix);
    FILE *const file = fopen(name, "w");
    if (!file) {
        perror(name);
        exit(EXIT_FAILURE);
    }
    return file;
}

int main(void)
{
    const gpu_program *program;
    for (size_t index = 0; (program = gpu_catalog_program(index)); index++) {
        if (program->source->is_cuda_only)
            continue;
        char *const text = gpu_source_text(program->source);
        FILE *const source = create(program, index, "cl");
        FILE *const options = create(program, index, "options");
        if (!text)
            abort();
        fputs(text, source);
        free(text);
        fprintf(options, OPENCL_FIXED_OPTIONS " %s\n", program->defines ? program->defines : "");
        if (fclose(source) != 0 || fclose(options) != 0)
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
