/* A large regular file is mapped a window at a time, which costs less than copying it. Anything
 * else is read. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "common/util.h"

#define SMALLEST_MAPPED (256 * KIB)
#define WINDOW_SIZE (64 * MIB)
#define FIRST_CAPACITY (64 * KIB)
#define MOST_READ (16 * MIB)
#define GZIP_SIGNATURE "\x1f\x8b\x08"

const char *cli_operand(const cli *self, size_t index)
{
    return index < self->operand_count ? self->operands[index] : "-";
}

bool cli_is_standard(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

bool cli_is_named_gzipped(const char *path)
{
    const char *const extension = strrchr(path, '.');
    return extension && strcasecmp(extension, ".gz") == 0;
}

bool cli_reads_standard_input(const cli *self)
{
    for (size_t i = 0; i < self->operand_count; i++)
        if (cli_is_standard(self->operands[i]))
            return true;
    return self->operand_count == 0;
}

void widen_if_pipe(int fd)
{
    fcntl(fd, F_SETPIPE_SZ, (int)MIB);
}

fwy_status cli_input_open(const char *path, cli_input *input)
{
    const bool is_standard = cli_is_standard(path);
    *input = (cli_input){
        .name = is_standard ? "standard input" : path,
        .fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : open(path, O_RDONLY | O_CLOEXEC),
    };
    struct stat about;
    if (input->fd < 0 || fstat(input->fd, &about) != 0)
        return cli_fail_errno(input->name);
    widen_if_pipe(input->fd);
    const off_t start = S_ISREG(about.st_mode) ? lseek(input->fd, 0, SEEK_CUR) : -1;
    if (start >= 0 && start < about.st_size) {
        input->start = (uint64_t)start;
        input->size = (uint64_t)(about.st_size - start);
    }
    return FWY_OK;
}

fwy_status cli_input_open_text(const char *path, cli_input *input)
{
    CLI_TRY(cli_input_open(path, input));
    input->is_text = true;
    if (!cli_is_named_gzipped(path))
        return FWY_OK;
    input->size = 0;
    input->packed = gzdopen(input->fd, "rb");
    return input->packed ? FWY_OK : cli_fail_no_memory();
}

static void unmap(cli_input *input)
{
    if (input->mapping)
        munmap(input->mapping, input->mapping_size);
    input->mapping = NULL;
}

void cli_input_close(cli_input *input)
{
    unmap(input);
    free(input->memory);
    if (input->packed)
        gzclose(input->packed);
    else if (input->fd >= 0)
        close(input->fd);
    *input = (cli_input){.fd = -1};
}

/* False if what is left is too small to be worth it, or cannot be mapped. */
static bool map_piece(cli_input *input, uint64_t most, fwy_input *piece)
{
    if (input->size < input->position + SMALLEST_MAPPED)
        return false;
    const uint64_t size = min_u64(input->size - input->position, most);
    const uint64_t offset = input->start + input->position;
    const uint64_t lead = offset % (uint64_t)sysconf(_SC_PAGESIZE);
    /* Not the whole of a large file at once: the caller may want only a part of it. */
    const int flags = MAP_PRIVATE | (size <= WINDOW_SIZE ? MAP_POPULATE : 0);
    uint8_t *const mapping =
        mmap(NULL, lead + size, PROT_READ, flags, input->fd, (off_t)(offset - lead));
    if (mapping == MAP_FAILED)
        return false;
    input->mapping = mapping;
    input->mapping_size = lead + size;
    input->position += size;
    input->at_end = input->position == input->size;
    lseek(input->fd, (off_t)(offset + size), SEEK_SET);
    *piece = fwy_from_memory(mapping + lead, size);
    return true;
}

static bool is_ready(const cli_input *input, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, timeout_ms) > 0;
}

static fwy_status grow(cli_input *input)
{
    const size_t capacity = max_u64(FIRST_CAPACITY, 2 * input->capacity);
    uint8_t *const memory = realloc(input->memory, capacity);
    if (!memory)
        return cli_fail_no_memory();
    input->memory = memory;
    input->capacity = capacity;
    return FWY_OK;
}

/* Adds what one read gives to the `size` bytes in memory. */
static fwy_status read_plain(cli_input *input, size_t *size)
{
    const ssize_t got = read(input->fd, input->memory + *size, input->capacity - *size);
    if (got < 0 && errno == EAGAIN)
        is_ready(input, -1);
    else if (got < 0 && errno != EINTR)
        return cli_fail_errno(input->name);
    *size += got > 0 ? (size_t)got : 0;
    input->at_end = got == 0;
    return FWY_OK;
}

static fwy_status read_packed(cli_input *input, size_t *size)
{
    const size_t got = gzfread(input->memory + *size, 1, input->capacity - *size, input->packed);
    *size += got;
    input->at_end = got == 0;
    int error;
    gzerror(input->packed, &error);
    if (error == Z_ERRNO)
        return cli_fail_errno(input->name);
    return error == Z_OK
               ? FWY_OK
               : cli_fail(FWY_BAD_INPUT, "%s: the gzip data is damaged or cut short", input->name);
}

/* Short of reading everything, it takes what has arrived and no more. So pieces are large when
 * the writer is ahead of us, and a slow writer's lines come through at once. */
static fwy_status read_piece(cli_input *input, bool everything, fwy_input *piece)
{
    size_t size = 0;
    while (!input->at_end) {
        if (!everything && size > 0 && (size >= MOST_READ || !is_ready(input, 0)))
            break;
        if (size == input->capacity)
            CLI_TRY(grow(input));
        CLI_TRY(input->packed ? read_packed(input, &size) : read_plain(input, &size));
    }
    input->position += size;
    *piece = fwy_from_memory(input->memory ? (const void *)input->memory : "", size);
    return FWY_OK;
}

fwy_status cli_input_next(cli_input *input, fwy_input *piece)
{
    unmap(input);
    if (!input->size && !input->at_end && !is_ready(input, 0))
        fflush(NULL);
    const bool is_first = input->position == 0;
    if (!map_piece(input, WINDOW_SIZE, piece))
        CLI_TRY(read_piece(input, false, piece));
    if (input->is_text && is_first && piece->size >= strlen(GZIP_SIGNATURE) &&
        memcmp(piece->data, GZIP_SIGNATURE, strlen(GZIP_SIGNATURE)) == 0)
        cli_warn("warning: %s looks gzipped, but only a file named *.gz is decompressed",
                 input->name);
    return FWY_OK;
}

fwy_status cli_input_all(cli_input *input, fwy_input *contents)
{
    unmap(input);
    return map_piece(input, UINT64_MAX, contents) ? FWY_OK : read_piece(input, true, contents);
}

static fwy_status feed(const cli *self, cli_input *input, fwy_stream *stream, fwy_buffer *output)
{
    if (input->size)
        fwy_stream_expect(stream, input->size);
    for (;;) {
        fwy_input piece;
        CLI_TRY(cli_input_next(input, &piece));
        progress_set_piece(input->position - piece.size, piece.size, input->size);
        if (piece.size == 0)
            return fwy_stream_finish(stream, output, self->call);
        CLI_TRY(fwy_stream_write(stream, piece, output, self->call));
    }
}

fwy_status cli_feed(const cli *self, cli_opener *opener, const char *path, fwy_stream *stream,
                    fwy_buffer *output)
{
    cli_input input;
    fwy_status status = opener(path, &input);
    if (status == FWY_OK)
        status = cli_blame(input.name, feed(self, &input, stream, output));
    progress_set_piece(0, 0, 0);
    cli_input_close(&input);
    return status;
}
