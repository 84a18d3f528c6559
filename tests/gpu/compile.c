/* Compiles every program of every operation for one CUDA architecture, which needs no GPU. A
 * program that has compiled before, to the letter, is remembered in the cache. */
#include <stdio.h>
#include <stdlib.h>

#include "cache/cache.h"
#include "cuda/libraries.h"
#include "programs.h"

#define EXIT_SKIPPED 77

static bool compiles(const cuda_compiler *compiler, const cache_place *cache,
                     const gpu_program *program)
{
    const char *const defines = program->defines ? program->defines : "";
    char *const text = gpu_source_text(program->source);
    char *recipe;
    if (!text || asprintf(&recipe, "%s\n%s", defines, text) < 0)
        abort();
    const fwy_cache_key key = {"compiled", 1, compiler->description, recipe, strlen(recipe)};
    device_binary cubin = {0};
    char *log = NULL;
    fwy_reason reason = {0};
    cubin.data = cache_load(cache, &key, &cubin.size);
    const bool is_sound =
        cubin.data || cuda_compile(compiler, text, defines, &cubin, &log, &reason) == FWY_JOB_OK;
    if (is_sound)
        cache_store(cache, &key, cubin.data, cubin.size);
    printf("%-6s %s %s\n", is_sound ? "ok" : "FAILED", program->source->name, defines);
    if (!is_sound)
        printf("%s\n%s\n", reason.message, log ? log : "");
    free(cubin.data);
    free(log);
    free(recipe);
    free(text);
    return is_sound;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s ARCHITECTURE CACHE_FOLDER\n", argv[0]);
        return EXIT_FAILURE;
    }
    cuda_compiler compiler;
    fwy_reason reason = {0};
    const uint32_t architecture = (uint32_t)strtoul(argv[1], NULL, 10);
    if (cuda_compiler_open(&compiler, CUDA_VERSION, architecture, &reason) != FWY_JOB_OK) {
        printf("skipped: %s\n", reason.message);
        return EXIT_SKIPPED;
    }
    const cache_place cache = {argv[2], 64 * MIB};
    unsigned failures = 0;
    for (size_t index = 0; program_at(index); index++)
        failures += !compiles(&compiler, &cache, program_at(index));
    return failures > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
