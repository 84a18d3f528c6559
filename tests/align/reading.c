/* Large files are cut into parts for threads. That must change no record and no error. */
#include <stdio.h>
#include <stdlib.h>

#include "support/support.h"

#define RECORD_COUNT 12000
#define LONGEST 200

static fwy_engine *engine;

typedef struct file_shape {
    bool is_fastq;
    int width; /* of a line */
    const char *ending;
} file_shape;

/* Qualities are nearly all '@' and '+', so wrapped ones look like headers. */
static size_t make_record(size_t index, char *letters, char *qualities)
{
    rng random = {index};
    const size_t length = rng_below(&random, LONGEST);
    rng_fill(&random, letters, length, "ACGT");
    rng_fill(&random, qualities, length, "@@+I");
    for (size_t place = 1; place < length; place += 2)
        qualities[place] = '#';
    return length;
}

static void write_lines(FILE *file, file_shape shape, const char *text, size_t size)
{
    for (size_t at = 0; at < size; at += (size_t)shape.width)
        fprintf(file, "%.*s%s", (int)min_u64(size - at, (size_t)shape.width), text + at,
                shape.ending);
}

/* Record `damaged` gets a line that no file may have. Returns that line's number. */
static size_t write_file(const char *path, file_shape shape, size_t damaged)
{
    FILE *const file = fopen(path, "w");
    assert_non_null(file);
    size_t lines = 0;
    size_t bad_line = 0;
    for (size_t index = 0; index < RECORD_COUNT; index++) {
        char letters[LONGEST];
        char qualities[LONGEST];
        const size_t length = make_record(index, letters, qualities);
        fprintf(file, "%cr%zu  about\t%zu%s", shape.is_fastq ? '@' : '>', index, length,
                shape.ending);
        if (index == damaged) {
            fprintf(file, "ACGTACGTACGTACGT?ACGT%s", shape.ending);
            bad_line = lines + 2;
        }
        write_lines(file, shape, letters, length);
        lines += (1 + shape.is_fastq) * (1 + divide_up(length, (size_t)shape.width));
        if (shape.is_fastq) {
            fprintf(file, "+%s", shape.ending);
            write_lines(file, shape, qualities, length);
        }
    }
    assert_int_equal(fclose(file), 0);
    return bad_line;
}

static void check_records(const fwy_sequences *sequences, bool is_fastq)
{
    assert_int_equal(fwy_sequences_count(sequences), RECORD_COUNT);
    for (size_t index = 0; index < RECORD_COUNT; index++) {
        char letters[LONGEST];
        char qualities[LONGEST];
        char name[32];
        const fwy_sequence read = fwy_sequences_get(sequences, index);
        assert_int_equal(read.length, make_record(index, letters, qualities));
        assert_memory_equal(read.letters, letters, read.length);
        if (is_fastq)
            assert_memory_equal(read.qualities, qualities, read.length);
        snprintf(name, sizeof name, "r%zu", index);
        assert_string_equal(read.id, name);
        snprintf(name, sizeof name, "about\t%zu", read.length);
        assert_string_equal(fwy_sequences_description(sequences, index), name);
    }
}

static void parts_change_nothing(void **state)
{
    (void)state;
    static const file_shape shapes[] = {{false, 60, "\n"},       {false, 7, "\r\n"},
                                        {false, 60, "\r"},       {true, LONGEST, "\n"},
                                        {true, LONGEST, "\r\n"}, {true, 20, "\n"}};
    const fwy_sequences_options options = {sizeof options, .engine = engine};
    char *const path = test_scratch_path("reads");
    for (size_t k = 0; k < COUNT_OF(shapes); k++) {
        fwy_sequences *sequences;
        write_file(path, shapes[k], SIZE_MAX);
        assert_ok(fwy_sequences_open(path, &options, &sequences));
        check_records(sequences, shapes[k].is_fastq);
        fwy_sequences_close(sequences);

        char message[64];
        snprintf(message, sizeof message, "reads:%zu: '?'",
                 write_file(path, shapes[k], RECORD_COUNT * 3 / 5));
        assert_fails(fwy_sequences_open(path, &options, &sequences), FWY_BAD_INPUT, message);
    }
    free(path);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(SETTINGS("fallway.threads=4"));
    const struct CMUnitTest tests[] = {cmocka_unit_test(parts_change_nothing)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_engine_close(engine);
    return test_finish(failures);
}
