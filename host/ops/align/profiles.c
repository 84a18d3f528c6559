/* HMMER3 text profiles, turned into the scores of a local search with several hits. Roundings to
 * single precision fall where HMMER's do, which is what keeps long sequences within 0.01 bit. */
#include "ops/align/profiles.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/options.h"
#include "ops/align/alphabet.h"
#include "ops/align/text.h"

#define MAX_ALPHABET_SIZE 20

enum {
    MM,
    MI,
    MD,
    IM,
    II,
    DM,
    DD,
    TRANSITION_COUNT
};

typedef struct alphabet {
    const char *letters;
    const double *background;
    /* Each is a letter and then those that it stands for. Any other stands for all. */
    const char *ambiguities[16];
} alphabet;

static const alphabet amino_acids = {
    STANDARD_AMINO_ACIDS,
    amino_acid_frequencies,
    {"BDN", "ZEQ", "JIL", "UC", "OK"},
};

static const alphabet nucleotides = {
    STANDARD_BASES,
    (const double[]){.25, .25, .25, .25},
    {"UT", "IA", "RAG", "YCT", "MAC", "KGT", "SCG", "WAT", "HACT", "BCGT", "VACG", "DAGT"},
};

typedef struct profile_header {
    const alphabet *alphabet;
    uint32_t length;
    bool has_name;
} profile_header;

fwy_align_flanks flanks_for_length(uint64_t length)
{
    const float move = 3.0f / ((float)length + 3.0f);
    const float stay = (float)length / ((float)length + 1.0f);
    if (length == 0)
        return (fwy_align_flanks){0};
    return (fwy_align_flanks){
        .move = (float)log((double)move),
        .loop = (float)log((double)(1.0f - move)),
        .null = (float)((double)length * log((double)stay) + log(1.0 - stay)),
    };
}

static fwy_status next_line_of_profile(line_reader *reader)
{
    TRY(next_line(reader));
    return reader->at_end ? fail_at(reader, "the file ends within a profile") : FWY_OK;
}

static fwy_status read_header_line(line_reader *reader, text tag, profile_header *head,
                                   fwy_profiles *set)
{
    const text value = take_field(&reader->line);
    if (text_is(tag, "NAME") && !head->has_name) {
        head->has_name = true;
        TRY(bytes_append(&set->names, value.data, value.size));
        return bytes_append(&set->names, "", 1);
    }
    if (text_is(tag, "LENG")) {
        double length;
        if (!text_to_number(value, &length) || length != floor(length) || length < 1 ||
            length > FWY_ALIGN_MAX_NODES)
            return fail_at(reader, "LENG must be from 1 to %d, not \"%.*s\"", FWY_ALIGN_MAX_NODES,
                           QUOTED(value));
        head->length = (uint32_t)length;
    } else if (text_is(tag, "ALPH")) {
        if (!text_is(value, "amino") && !text_is(value, "DNA") && !text_is(value, "RNA"))
            return fail_at(reader, "ALPH must be amino, DNA or RNA, not \"%.*s\"", QUOTED(value));
        head->alphabet = text_is(value, "amino") ? &amino_acids : &nucleotides;
    }
    return FWY_OK;
}

static fwy_status check_letters(line_reader *reader, const alphabet *expected)
{
    for (const char *letter = expected->letters; *letter; letter++) {
        const text field = take_field(&reader->line);
        const bool is_rna = expected == &nucleotides && *letter == 'T' && text_is(field, "U");
        if (!is_rna && !text_is(field, (const char[]){*letter, '\0'}))
            return fail_at(reader, "the HMM line must list the letters %s", expected->letters);
    }
    return FWY_OK;
}

/* Reads up to the line that lists the letters. */
static fwy_status read_header(line_reader *reader, profile_header *head, fwy_profiles *set)
{
    static const char signature[] = "HMMER3/";
    const text format = take_field(&reader->line);
    if (format.size < strlen(signature) ||
        strncasecmp(format.data, signature, strlen(signature)) != 0)
        return fail_at(reader, "expected a profile that opens with \"HMMER3/\"; hmmconvert turns "
                               "other formats into this one");
    for (;;) {
        TRY(next_line_of_profile(reader));
        const text tag = take_field(&reader->line);
        if (text_is(tag, "HMM"))
            break;
        if (text_is(tag, "//"))
            return fail_at(reader, "the profile has no HMM line");
        TRY(read_header_line(reader, tag, head, set));
    }
    if (!head->has_name || !head->length || !head->alphabet)
        return fail_at(reader, "NAME, LENG and ALPH must all come before the HMM line");
    return check_letters(reader, head->alphabet);
}

/* Reads logarithms of probabilities from the rest of the line. */
static fwy_status read_logs(line_reader *reader, const char *what, size_t count, double *logs)
{
    for (size_t index = 0; index < count; index++) {
        const text field = take_field(&reader->line);
        double value = INFINITY;
        if (field.size == 0)
            return fail_at(reader, "expected %zu %s, not %zu", count, what, index);
        if (!text_is(field, "*") && (!text_to_number(field, &value) || value < 0))
            return fail_at(reader, "expected '*' or a number from 0 up, not \"%.*s\"",
                           QUOTED(field));
        logs[index] = log(exp(-value)); /* too small to be a probability is impossible */
    }
    return FWY_OK;
}

/* The last two lines of a node. Inserts score 0, whatever their emissions. */
static fwy_status read_transitions(line_reader *reader, const alphabet *letters, double *logs)
{
    double emissions[MAX_ALPHABET_SIZE];
    TRY(read_logs(reader, "insert emissions", strlen(letters->letters), emissions));
    TRY(next_line_of_profile(reader));
    TRY(read_logs(reader, "transitions", TRANSITION_COUNT, logs));
    if (reader->line.size > 0)
        return fail_at(reader, "expected a line of just %d transitions", TRANSITION_COUNT);
    if (exp(logs[MM]) + exp(logs[MI]) > 1.01)
        return fail_at(reader, "the transitions from the match state add up to more than 1");
    return next_line_of_profile(reader);
}

/* Bit k says whether `letter` can be the alphabet's k-th. */
static uint32_t members_of(const alphabet *letters, char letter)
{
    const char *members = strchr(letters->letters, letter) ? (const char[]){letter, '\0'} : NULL;
    for (const char *const *entry = letters->ambiguities; *entry; entry++)
        if (**entry == letter)
            members = *entry + 1;
    uint32_t mask = 0;
    for (size_t k = 0; letters->letters[k]; k++)
        mask |= (uint32_t)(!members || strchr(members, letters->letters[k])) << k;
    return mask;
}

static void set_match_scores(const alphabet *letters, const uint32_t *members, const double *logs,
                             float *match)
{
    double odds[MAX_ALPHABET_SIZE] = {0};
    for (size_t k = 0; letters->letters[k]; k++)
        odds[k] = logs[k] - log(letters->background[k]);
    match[0] = -INFINITY;
    for (size_t code = 1; code < FWY_ALIGN_CODES; code++) {
        double sum = 0;
        double weight = 0;
        for (uint32_t rest = members[code]; rest; rest &= rest - 1) {
            const int k = __builtin_ctz(rest);
            sum += letters->background[k] * odds[k];
            weight += letters->background[k];
        }
        match[code] = (float)(sum / weight);
    }
}

/* Each node's `entry` arrives as its occupancy. */
static void set_entry_scores(fwy_align_node *nodes, uint32_t length)
{
    double total = 0;
    for (uint32_t k = 0; k < length; k++)
        total += (double)nodes[k].entry * (length - k);
    for (uint32_t k = 0; k < length; k++)
        nodes[k].entry = nodes[k].entry > 0 ? (float)log(nodes[k].entry / total) : -INFINITY;
}

static fwy_status read_match_line(line_reader *reader, const profile_header *head, uint32_t number,
                                  double *logs)
{
    const text field = take_field(&reader->line);
    double found;
    if (!text_to_number(field, &found) || found != number)
        return fail_at(reader, "expected node %u of %u, not \"%.*s\"", number, head->length,
                       QUOTED(field));
    TRY(read_logs(reader, "match emissions", strlen(head->alphabet->letters), logs));
    return next_line_of_profile(reader);
}

static fwy_status read_nodes(line_reader *reader, const profile_header *head, fwy_align_node *nodes)
{
    uint32_t members[FWY_ALIGN_CODES] = {0};
    for (size_t code = 1; code < FWY_ALIGN_CODES; code++)
        members[code] = members_of(head->alphabet, (char)('A' - 1 + code));
    double moves[TRANSITION_COUNT];
    TRY(read_transitions(reader, head->alphabet, moves));
    double occupancy = 1;
    for (uint32_t k = 0; k < head->length; k++) {
        occupancy =
            occupancy * (exp(moves[MM]) + exp(moves[MI])) + (1 - occupancy) * exp(moves[DM]);
        occupancy = fmin(occupancy, 1);
        fwy_align_node *const node = &nodes[k];
        *node = (fwy_align_node){.entry = (float)occupancy,
                                 .mm = (float)moves[MM],
                                 .im = (float)moves[IM],
                                 .dm = (float)moves[DM],
                                 .md = (float)moves[MD],
                                 .dd = (float)moves[DD]};
        double emissions[MAX_ALPHABET_SIZE] = {0};
        TRY(read_match_line(reader, head, k + 1, emissions));
        set_match_scores(head->alphabet, members, emissions, node->match);
        TRY(read_transitions(reader, head->alphabet, moves));
        node->mi = (float)moves[MI];
        node->ii = (float)moves[II];
    }
    set_entry_scores(nodes, head->length);
    return FWY_OK;
}

static fwy_status add_start(fwy_profiles *set)
{
    const uint64_t start = set->nodes.size;
    return bytes_append(&set->starts, &start, sizeof start);
}

static fwy_status read_profile(line_reader *reader, fwy_profiles *set)
{
    profile_entry entry = {.name = set->names.size};
    profile_header head = {0};
    TRY(read_header(reader, &head, set));
    TRY(next_line_of_profile(reader)); /* the captions of the transitions */
    TRY(next_line_of_profile(reader));
    text rest = reader->line;
    if (text_is(take_field(&rest), "COMPO"))
        TRY(next_line_of_profile(reader));

    const size_t size = head.length * sizeof(fwy_align_node);
    TRY(bytes_reserve(&set->nodes, size));
    TRY(read_nodes(reader, &head, (fwy_align_node *)(set->nodes.data + set->nodes.size)));
    if (!text_is(reader->line, "//"))
        return fail_at(reader, "expected \"//\" after the profile's %u nodes", head.length);
    set->nodes.size += size;
    entry.is_for_nucleotides = head.alphabet == &nucleotides;
    TRY(bytes_append(&set->entries, &entry, sizeof entry));
    TRY(add_start(set));
    set->count++;
    return next_line(reader);
}

static fwy_status parse_profiles(line_reader *reader, void *result)
{
    fwy_profiles *const set = calloc(1, sizeof *set);
    if (!set)
        return fail_no_memory();
    fwy_status status = add_start(set);
    while (status == FWY_OK && (!reader->at_end || set->count == 0))
        status = read_profile(reader, set);
    if (status == FWY_OK)
        *(fwy_profiles **)result = set;
    else
        fwy_profiles_close(set);
    return status;
}

fwy_status fwy_profiles_open(const char *path, const fwy_profiles_options *options,
                             fwy_profiles **profiles)
{
    REQUIRE(profiles);
    *profiles = NULL;
    REQUIRE(path);
    TRY(options_expect_none(options));
    return parse_file(path, parse_profiles, profiles);
}

fwy_status fwy_profiles_open_memory(const void *data, size_t size,
                                    const fwy_profiles_options *options, fwy_profiles **profiles)
{
    REQUIRE(profiles);
    *profiles = NULL;
    REQUIRE(data || size == 0);
    TRY(options_expect_none(options));
    return parse_memory(data, size, "profiles", parse_profiles, profiles);
}

void fwy_profiles_close(fwy_profiles *profiles)
{
    if (!profiles)
        return;
    bytes_free(&profiles->entries);
    bytes_free(&profiles->names);
    bytes_free(&profiles->starts);
    bytes_free(&profiles->nodes);
    free(profiles);
}

size_t fwy_profiles_count(const fwy_profiles *profiles)
{
    return profiles->count;
}

fwy_profile fwy_profiles_get(const fwy_profiles *profiles, size_t index)
{
    if (index >= profiles->count)
        return (fwy_profile){0};
    const profile_entry *const entries = (const profile_entry *)profiles->entries.data;
    const uint64_t *const starts = (const uint64_t *)profiles->starts.data;
    return (fwy_profile){.name = (const char *)profiles->names.data + entries[index].name,
                         .length = (starts[index + 1] - starts[index]) / sizeof(fwy_align_node)};
}
