/* A tool of the build. It compiles every program of every operation for one target, which needs no
 * GPU, and writes the C file that defines cuda_code_TARGET. What it has compiled before, to the
 * letter, it takes from a folder, so that a change to one kernel recompiles only that. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "cuda/compiler.h"
#include "gpu/catalog.h"
#include "gpu/programs.h"

#define COMPRESSION_LEVEL 12
#define BYTES_PER_LINE 32

static void require(bool is_done, const char *subject)
{
    if (!is_done) {
        perror(subject);
        exit(EXIT_FAILURE);
    }
}

/* By way of a rename, so that an interrupted build leaves no half of a frame. */
static void save_frame(device_binary code, const char *path)
{
    const size_t room = ZSTD_compressBound(code.size);
    void *const frame = malloc(room);
    require(frame, path);
    const size_t size = ZSTD_compress(frame, room, code.data, code.size, COMPRESSION_LEVEL);
    char partial[PATH_MAX];
    snprintf(partial, sizeof partial, "%s.%d", path, getpid());
    FILE *const file = fopen(partial, "wb");
    require(file && !ZSTD_isError(size) && fwrite(frame, size, 1, file) == 1 && fclose(file) == 0 &&
                rename(partial, path) == 0,
            partial);
    free(frame);
}

static void compile_frame(const cuda_compiler *compiler, const char *name, const char *text,
                          const char *defines, const char *path)
{
    device_binary code = {0};
    char *log = NULL;
    fwy_reason reason = {0};
    if (cuda_compile(compiler, text, defines, &code, &log, &reason) != FWY_JOB_OK) {
        fprintf(stderr, "%s %s: %s\n%s", name, defines, reason.message, log ? log : "");
        exit(EXIT_FAILURE);
    }
    save_frame(code, path);
    free(code.data);
}

/* A string compiles many times faster than a list of numbers. */
static void print_frame(const char *path, FILE *output)
{
    FILE *const frame = fopen(path, "rb");
    require(frame, path);
    size_t size = 0;
    for (int byte; (byte = getc(frame)) != EOF; size++)
        fprintf(output, "%s\\%o", size % BYTES_PER_LINE ? "" : "\"\n\"", (unsigned)byte);
    fprintf(output, "\", %zu", size);
    require(!ferror(frame) && fclose(frame) == 0, path);
}

static void print_program(const cuda_compiler *compiler, const gpu_program *program,
                          const char *folder, FILE *output)
{
    const char *const name = program->source->name;
    const char *const defines = program->defines ? program->defines : "";
    char *const text = gpu_source_text(program->source);
    char *recipe;
    require(text && asprintf(&recipe, "%s\n%s\n%s", compiler->description, defines, text) >= 0,
            name);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s-%016llx.zst", folder, name,
             (unsigned long long)XXH3_64bits(recipe, strlen(recipe)));
    if (access(path, F_OK) != 0)
        compile_frame(compiler, name, text, defines, path);
    fprintf(output, "{\"%s\", \"%s\", \"", name, defines);
    print_frame(path, output);
    fputs("},\n", output);
    free(recipe);
    free(text);
}

static void print_code(const cuda_compiler *compiler, const char *folder, FILE *output)
{
    fputs("#include \"cuda/embedded.h\"\n\nstatic const cuda_embedded_program programs[] = {\n",
          output);
    size_t count = 0;
    for (; gpu_catalog_program(count); count++)
        print_program(compiler, gpu_catalog_program(count), folder, output);
    const cuda_target target = compiler->target;
    fprintf(output,
            "};\n\nconst cuda_embedded_code cuda_code_%s%u = {{%u, %d, %d}, programs, %zu};\n",
            cuda_target_prefix(target), target.architecture, target.architecture, target.is_ptx,
            target.compiler_version, count);
}

int main(int argc, char **argv)
{
    if (argc != 5 || !strchr(argv[2], '_')) {
        fprintf(stderr, "usage: %s LIBNVRTC sm_N|compute_N CACHE_FOLDER OUTPUT\n", argv[0]);
        return EXIT_FAILURE;
    }
    const char *const target = argv[2];
    const char *const folder = argv[3];
    const uint32_t architecture = (uint32_t)strtoul(strchr(target, '_') + 1, NULL, 10);
    cuda_compiler compiler;
    fwy_reason reason = {0};
    if (cuda_compiler_open(&compiler, argv[1], architecture, *target == 'c', &reason) !=
        FWY_JOB_OK) {
        fprintf(stderr, "%s: see FALLWAY_NVRTC and FALLWAY_CUDA_TARGETS\n", reason.message);
        return EXIT_FAILURE;
    }
    mkdir(folder, 0777);
    FILE *const output = fopen(argv[4], "w");
    require(output, argv[4]);
    print_code(&compiler, folder, output);
    require(!ferror(output) && fclose(output) == 0, argv[4]);
    return EXIT_SUCCESS;
}
