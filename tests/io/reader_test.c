/* fwy_reader: the same answer from memory, a file, and a pipe that brings a byte at a time. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <zlib.h>

#include "support/support.h"
#include "support/util.h"

#define LITERAL(text) text, sizeof(text) - 1
#define PIECE_SIZE 4096
#define MOST_DRIBBLED 200

#define GZIP_AB "\x1f\x8b\x08\0\0\0\0\0\0\3\x4b\x4c\2\0\x6d\x48\x83\x9e\2\0\0\0"
#define BGZF_HEADER "\x1f\x8b\x08\4\0\0\0\0\0\xff\6\0BC\2\0"
#define BGZF_AB BGZF_HEADER "\x1d\0\x4b\x4c\2\0\x6d\x48\x83\x9e\2\0\0\0"
#define BGZF_END BGZF_HEADER "\x1b\0\3\0\0\0\0\0\0\0\0\0"

typedef struct example {
    const void *stored;
    size_t stored_size;
    const void *plain; /* or part of the message */
    size_t plain_size;
    uint64_t flags;
} example;

typedef struct dribble {
    const example *given;
    int ends[2];
} dribble;

/* Sends each byte once the one before has been taken. */
static void *send_slowly(void *context)
{
    const dribble *const self = context;
    for (size_t at = 0; at < self->given->stored_size; at++) {
        if (write(self->ends[1], (const char *)self->given->stored + at, 1) != 1)
            break;
        for (int waiting = 1; waiting > 0 && ioctl(self->ends[1], FIONREAD, &waiting) == 0;)
            sched_yield();
    }
    close(self->ends[1]);
    return NULL;
}

static void check_and_close(fwy_reader *reader, const example *given, fwy_status expected)
{
    size_t size = 0;
    fwy_input piece;
    fwy_status status;
    while ((status = fwy_reader_next(reader, &piece, NULL)) == FWY_OK && piece.size > 0) {
        assert_in_range(piece.size, 1, PIECE_SIZE);
        if (expected == FWY_OK) {
            assert_in_range(size + piece.size, 0, given->plain_size);
            assert_memory_equal(piece.data, (const char *)given->plain + size, piece.size);
        }
        size += piece.size;
    }
    if (expected == FWY_OK) {
        assert_ok(status);
        assert_int_equal(size, given->plain_size);
        assert_int_equal(fwy_reader_stored_position(reader), given->stored_size);
    } else {
        assert_fails(status, expected, given->plain);
        assert_status(fwy_reader_next(reader, &piece, NULL), FWY_BAD_ARGUMENT);
    }
    fwy_reader_close(reader);
}

static fwy_status open_pipe(const int ends[2], const fwy_reader_options *options,
                            fwy_reader **reader)
{
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    return fwy_reader_open(path, options, reader);
}

static void check(const example *given, fwy_status expected)
{
    const fwy_reader_options options = {sizeof options, given->flags, PIECE_SIZE};
    fwy_reader *reader;
    assert_ok(fwy_reader_open_memory(given->stored, given->stored_size, &options, &reader));
    check_and_close(reader, given, expected);

    char *const path = test_write_file("stored", given->stored, given->stored_size);
    assert_ok(fwy_reader_open(path, &options, &reader));
    assert_int_equal(fwy_reader_stored_size(reader), given->stored_size);
    check_and_close(reader, given, expected);
    free(path);

    if (given->stored_size > MOST_DRIBBLED)
        return;
    dribble slow = {given};
    pthread_t sender;
    assert_int_equal(pipe(slow.ends), 0);
    assert_ok(open_pipe(slow.ends, &options, &reader));
    assert_int_equal(pthread_create(&sender, NULL, send_slowly, &slow), 0);
    check_and_close(reader, given, expected);
    for (char byte; read(slow.ends[0], &byte, 1) > 0;)
        continue;
    pthread_join(sender, NULL);
    close(slow.ends[0]);
}

static void sound_input_comes_through(void **state)
{
    (void)state;
#define AS_IT_IS(text) LITERAL(text), LITERAL(text)
    static const example examples[] = {
        {AS_IT_IS("")},
        {AS_IT_IS("\x1f")},
        {AS_IT_IS("BZh9 is how bzip2 begins")},
        {AS_IT_IS("CGPU and GDEFLATE")},
        {AS_IT_IS("GDEFLATE is a format of tiles")},
        {AS_IT_IS("\xef\xbb\xbfred")},
        {AS_IT_IS("a\0bcd\0efg\0hij\0")},
        {AS_IT_IS("\1\0\2\0\3\0\4\0\5\0")},
        {AS_IT_IS(GZIP_AB), FWY_READER_RAW},
        {AS_IT_IS("\xff\xfer\0"), FWY_READER_BINARY},
        {LITERAL(GZIP_AB GZIP_AB), LITERAL("abab")},
        {LITERAL(GZIP_AB "\0\0\0" GZIP_AB "\0"), LITERAL("abab")},
        {LITERAL(BGZF_AB "\0" BGZF_END GZIP_AB BGZF_AB BGZF_END "\0\0"), LITERAL("ababab")},
        {LITERAL(BGZF_AB), LITERAL("ab"), FWY_READER_ALLOW_NO_END_MARKER},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        check(&examples[i], FWY_OK);
}

static void the_rest_is_refused_by_name(void **state)
{
    (void)state;
    static const example examples[] = {
        {LITERAL(GZIP_AB "text"), "from byte 22, is not gzip"},
        {LITERAL(GZIP_AB "\0\0\n"), "from byte 24, is not gzip"},
        {LITERAL(GZIP_AB "\x1f\x8a\x08"), "from byte 22, is not gzip"},
        {LITERAL(GZIP_AB "\x1f\x8b\x07"), "damaged in the member at byte 22"},
        {LITERAL(GZIP_AB "\x1f"), "cut short at byte 23"},
        {GZIP_AB, sizeof GZIP_AB - 2, "cut short"},
        {LITERAL(BGZF_AB), "truncated"},
        {LITERAL(BGZF_AB BGZF_END BGZF_AB "\0\0"), "truncated"},
        {LITERAL(BGZF_AB GZIP_AB), "truncated"},
        {BGZF_AB, sizeof BGZF_AB - 2, "cut short", 0, FWY_READER_ALLOW_NO_END_MARKER},
        {LITERAL(GZIP_AB), "compressed with gzip", 0, FWY_READER_REFUSE_COMPRESSED},
        {LITERAL("\x28\xb5\x2f\xfd\4"), "its zstd data is cut short"},
        {LITERAL("\3757zXZ\0\0"), "its xz data is cut short"},
        {LITERAL("\4\"M\x18\x64"), "its LZ4 data is cut short"},
        {LITERAL("BZh91AY&SY"), "its bzip2 data is cut short"},
        {LITERAL("PK\3\4"), "compressed with zip"},
        {LITERAL("CGPU\2\0"), "compressed with CGPU"},
        {LITERAL("PAR1\x15"), "this is a Parquet file"},
        {LITERAL("text"), "unknown format", 0, FWY_READER_DECOMPRESS},
        {LITERAL("\xff\xfer\0"), "text in UTF-16"},
        {LITERAL("\xfe\xff\0r"), "text in UTF-16"},
        {LITERAL("\0\0\xfe\xff\0\0\0r"), "text in UTF-32"},
        {LITERAL("k\0i\0t\0e\0\n\0"), "text in UTF-16LE"},
        {LITERAL("\0k\0i\0t\0e\0\n"), "text in UTF-16BE"},
        {LITERAL("k\0\0\0i\0\0\0t\0\0\0e\0\0\0"), "text in UTF-32LE"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        check(&examples[i], FWY_BAD_INPUT);
}

static void check_gzipped(const void *plain, size_t size, example given, fwy_status expected)
{
    static uint8_t packed[MIB];
    z_stream stream = {(Bytef *)plain, (uInt)size, .next_out = packed, .avail_out = sizeof packed};
    assert_int_equal(deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, 0), Z_OK);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    deflateEnd(&stream);
    given.stored = packed;
    given.stored_size = stream.total_out;
    check(&given, expected);
}

static void what_gzip_holds_is_checked_too(void **state)
{
    (void)state;
    check_gzipped(LITERAL("\xff\xfer\0"), (example){.plain = "UTF-16"}, FWY_BAD_INPUT);
    check_gzipped(LITERAL(GZIP_AB), (example){0, 0, LITERAL("ab")}, FWY_OK);
    check_gzipped(LITERAL(GZIP_AB), (example){0, 0, LITERAL(GZIP_AB), FWY_READER_DECOMPRESS},
                  FWY_OK);
    check_gzipped(LITERAL(GZIP_AB),
                  (example){0, 0, "what the gzip holds is compressed", 0, FWY_READER_ONE_LAYER},
                  FWY_BAD_INPUT);
}

static void long_input_comes_in_pieces(void **state)
{
    (void)state;
    static char text[MIB + 1];
    for (size_t at = 0; at < sizeof text; at++)
        text[at] = (char)('a' + at * at / 1000 % 26);
    for (uint64_t flags = 0; flags <= FWY_READER_MAP; flags += FWY_READER_MAP) {
        const example whole = {text, sizeof text, text, sizeof text, flags};
        check(&whole, FWY_OK);
        check_gzipped(text, sizeof text, whole, FWY_OK);
    }
}

static bool always(void *context)
{
    (void)context;
    return true;
}

static void a_pipe_gives_what_has_come_and_a_wait_can_be_cancelled(void **state)
{
    (void)state;
    static const example examples[] = {{LITERAL("ab")}, {LITERAL(GZIP_AB)}};
    const fwy_call impatient = {sizeof impatient, .cancelled = always};
    for (const example *each = examples; each < examples + COUNT_OF(examples); each++) {
        int ends[2];
        fwy_reader *reader;
        fwy_input piece;
        assert_int_equal(pipe(ends), 0);
        assert_ok(open_pipe(ends, NULL, &reader));
        assert_int_equal(write(ends[1], each->stored, each->stored_size), each->stored_size);
        assert_ok(fwy_reader_next(reader, &piece, NULL));
        assert_int_equal(piece.size, 2);
        assert_status(fwy_reader_next(reader, &piece, &impatient), FWY_CANCELLED);
        fwy_reader_close(reader);
        close(ends[0]);
        close(ends[1]);
    }
}

static size_t largest_piece_of_tiles(const char *isolation)
{
    const size_t size = 20 * MIB;
    void *const plain = calloc(size, 1);
    fwy_engine *const engine =
        test_engine_on("reference", SETTINGS("fallway.threads=2", isolation));
    fwy_buffer *packed;
    const void *stored;
    assert_ok(fwy_buffer_open(&packed));
    assert_ok(fwy_compress(engine, fwy_from_memory(plain, size), NULL, packed, NULL));
    assert_ok(fwy_buffer_view(packed, &stored, NULL));

    const fwy_reader_options options = {sizeof options, FWY_READER_DECOMPRESS, .engine = engine};
    fwy_reader *reader;
    assert_ok(fwy_reader_open_memory(stored, fwy_buffer_size(packed), &options, &reader));
    size_t largest = 0;
    size_t total = 0;
    for (fwy_input piece = {.size = 1}; piece.size > 0; total += piece.size) {
        assert_ok(fwy_reader_next(reader, &piece, NULL));
        largest = max_u64(largest, piece.size);
    }
    assert_int_equal(total, size);
    fwy_reader_close(reader);
    fwy_buffer_close(packed);
    fwy_engine_close(engine);
    free(plain);
    return largest;
}

static void only_a_worker_gets_large_batches_of_tiles(void **state)
{
    (void)state;
    assert_in_range(largest_piece_of_tiles("reference.isolation=none"), 4 * MIB, 5 * MIB);
    assert_in_range(largest_piece_of_tiles("reference.isolation=process"), 15 * MIB, 16 * MIB);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_input_comes_through),
        cmocka_unit_test(the_rest_is_refused_by_name),
        cmocka_unit_test(what_gzip_holds_is_checked_too),
        cmocka_unit_test(long_input_comes_in_pieces),
        cmocka_unit_test(a_pipe_gives_what_has_come_and_a_wait_can_be_cancelled),
        cmocka_unit_test(only_a_worker_gets_large_batches_of_tiles),
    };
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
