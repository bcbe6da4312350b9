/* Seeded random samples go through the writer and the reader, whole and damaged. */
#include <glib.h>
#include <string.h>

#include "format/trace_layout.h"
#include "unit.h"

enum {
    CHUNK = 1024,
    CHUNKS = 8,
    MAX_SAMPLES = 1000,
    DEPTH = 12,
    FILE_SIZE = TRACE_FIRST_CHUNK + CHUNKS * CHUNK
};

typedef struct {
    _Alignas(8) uint8_t file[FILE_SIZE];
    TraceSample samples[MAX_SAMPLES];
    TraceFrame frames[MAX_SAMPLES][DEPTH];
    int chunk_of[MAX_SAMPLES];
    size_t end_of[MAX_SAMPLES]; /* the offset after each sample */
    int count;
} Written;

/* A sample's time is its index, by which the reader's samples are found again. */
static void invent_sample(Written *written, GRand *random)
{
    int index = written->count;

    for (int i = 0; i < DEPTH; i++)
        written->frames[index][i] =
            index && g_rand_int_range(random, 0, 8)
                ? written->frames[index - 1][i]
                : trace_frame(g_rand_int_range(random, 0, 300), (uint64_t)g_rand_int(random) << 9);
    written->samples[index] = (TraceSample){
        .time_us = index,
        .cpu_us = g_rand_int(random),
        .user_us = g_rand_int_range(random, 0, 9000),
        .kernel_us = g_rand_int_range(random, 0, 9000),
        .cpu = g_rand_int_range(random, 0, 400),
        .end = g_rand_int_range(random, 0, TRACE_STACK_TOO_DEEP + 1),
        .depth = g_rand_int_range(random, 1, DEPTH + 1),
        .frames = written->frames[index],
    };
}

static Written *write_trace(GRand *random)
{
    Written *written = g_new0(Written, 1);
    TraceWriter writer;

    trace_header_stamp((TraceHeader *)written->file);
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
        size_t start = TRACE_FIRST_CHUNK + (size_t)chunk * CHUNK;

        trace_writer_start(&writer, written->file + start, CHUNK);
        for (;; written->count++) {
            invent_sample(written, random);
            if (!trace_writer_append(
                    &writer, &(TraceRecord){TRACE_SAMPLE, .sample = written->samples[written->count]}))
                break;
            written->chunk_of[written->count] = chunk;
            written->end_of[written->count] = start + trace_chunk_used(writer.chunk);
        }
    }
    return written;
}

/* Reads SIZE bytes, checks each sample against the written one, and returns how many there were. */
static int read_trace(const Written *written, size_t size, uint32_t damaged_chunks)
{
    g_autofree uint8_t *file = g_memdup2(written->file, size);
    TraceReader reader;
    TraceHeader header;
    int count = 0;

    assert_int_equal(trace_reader_start(&reader, file, size, &header), TRACE_READABLE);
    while (trace_reader_next_chunk(&reader)) {
        for (TraceRecord record; trace_reader_next_record(&reader, &record); count++) {
            const TraceSample *found = &record.sample, *expected = &written->samples[found->time_us];

            assert_memory_equal(found, expected, offsetof(TraceSample, shared));
            assert_memory_equal(found->frames, expected->frames, found->depth * sizeof(TraceFrame));
        }
    }
    assert_int_equal(reader.damaged_chunks, damaged_chunks);
    return count;
}

TEST(samples_come_back_as_written)
{
    for (guint32 seed = 0; seed < 50; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree Written *written = write_trace(random);

        assert_true(written->count > 5 * CHUNKS);
        assert_int_equal(read_trace(written, FILE_SIZE, 0), written->count);
    }
}

TEST(a_flipped_bit_loses_its_chunk_alone)
{
    for (guint32 seed = 0; seed < 300; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree Written *written = write_trace(random);
        int victim = g_rand_int_range(random, 0, written->count), others = 0;

        for (int i = 0; i < written->count; i++)
            others += written->chunk_of[i] != written->chunk_of[victim];
        written->file[written->end_of[victim] - g_rand_int_range(random, 1, 9)] ^= 1 << seed % 8;
        assert_int_equal(read_trace(written, FILE_SIZE, 1), others);
    }
}

TEST(a_chunk_without_its_header_is_reported)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree Written *written = write_trace(random);
    int others = 0;

    for (int i = 0; i < written->count; i++)
        others += written->chunk_of[i] != 3;
    memset(written->file + TRACE_FIRST_CHUNK + (size_t)3 * CHUNK, 0, sizeof(TraceChunk));
    assert_int_equal(read_trace(written, FILE_SIZE, 1), others);
}

TEST(a_cut_file_keeps_every_whole_record)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autofree Written *written = write_trace(random);

    for (size_t size = TRACE_FIRST_CHUNK; size < FILE_SIZE; size += 7) {
        int whole = 0;

        while (whole < written->count && written->end_of[whole] <= size)
            whole++;
        assert_int_equal(read_trace(written, size, 0), whole);
    }
}

TEST(other_files_are_told_apart)
{
    TraceHeader file = {.magic = TRACE_MAGIC, .version = TRACE_VERSION + 1}, header;
    TraceReader reader;

    assert_int_equal(trace_reader_start(&reader, &file, sizeof file / 2, &header), TRACE_TOO_SHORT);
    assert_int_equal(trace_reader_start(&reader, &file, sizeof file, &header), TRACE_TOO_NEW);
    file.magic[0] = 'H';
    assert_int_equal(trace_reader_start(&reader, &file, sizeof file, &header), TRACE_FOREIGN);
}

TEST(what_a_later_or_an_earlier_hotloop_wrote_is_read)
{
    static const uint8_t records[] = {
        0x7e,        3, 1, 2, 3,  /* of an unknown kind */
        TRACE_PAUSE, 3, 7, 1, 99, /* with a field more */
        TRACE_EXEC,  1, 9,        /* with a field less */
    };
    enum { LONGER_HEADER = TRACE_FIRST_CHUNK + TRACE_ALIGNMENT };
    _Alignas(8) uint8_t file[LONGER_HEADER + CHUNK] = {0};
    TraceChunk *chunk = (TraceChunk *)(file + LONGER_HEADER);
    TraceReader reader;
    TraceHeader header;
    TraceRecord record;

    memset(file + TRACE_FIRST_CHUNK, 0xff, TRACE_ALIGNMENT);
    trace_header_stamp((TraceHeader *)file);
    ((TraceHeader *)file)->header_size = LONGER_HEADER;
    *chunk = (TraceChunk){CHUNK_MAGIC, CHUNK,
                          (uint64_t)checksum_extend(0, records, sizeof records) << 32 | sizeof records};
    memcpy(chunk + 1, records, sizeof records);

    assert_int_equal(trace_reader_start(&reader, file, sizeof file, &header), TRACE_READABLE);
    assert_true(trace_reader_next_chunk(&reader));
    assert_true(trace_reader_next_record(&reader, &record));
    assert_true(record.tag == TRACE_PAUSE && record.pause.time_us == 7 && record.pause.paused == 1);
    assert_true(trace_reader_next_record(&reader, &record));
    assert_true(record.tag == TRACE_EXEC && record.exec.time_us == 9 && !*record.exec.path);
    assert_false(trace_reader_next_record(&reader, &record));
    assert_int_equal(reader.damaged_chunks, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_come_back_as_written),
        cmocka_unit_test(a_flipped_bit_loses_its_chunk_alone),
        cmocka_unit_test(a_chunk_without_its_header_is_reported),
        cmocka_unit_test(a_cut_file_keeps_every_whole_record),
        cmocka_unit_test(other_files_are_told_apart),
        cmocka_unit_test(what_a_later_or_an_earlier_hotloop_wrote_is_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
