/*
 * Karlin and Altschul: two unrelated sequences have K * area * exp(-lambda * score) local
 * alignments with at least that score. Two corrections make this hold for real sequences.
 *
 * Length. The area is not m * n, because an alignment needs room. Its length in each sequence is
 * taken as normal, with a mean and a variance that grow with the score (Park, Sheetlin, Ma, Madden
 * and Spouge's correction).
 *
 * Composition. Two sequences that are rich in the same letters score more by chance, so each pair
 * gets a lambda of its own. Without gaps, that is the root of an equation in their letter counts.
 * Gaps lower lambda further, and by more as it falls, since gaps then cost less in nats. So the
 * usual loss is raised to the power of how much more weight gaps have for this pair. K falls as
 * well, which is modelled by scaling only the part of a score above PIVOT_NATS. The form and its
 * two constants are fitted to shuffled UniProt sequences and to random biased ones, and no pair is
 * made more significant than usual.
 */
#include "pipelines/search/significance.h"

#include <math.h>

#define PIVOT_NATS 5
#define PSEUDOCOUNTS_PER_LETTER 2.5
#define LAMBDA_PRECISION 1e-6
#define SMALLEST_LAMBDA 1e-3

/* ---- Composition ---------------------------------------------------------------------------- */

void count_letters(text letters, letter_counts *counts)
{
    for (size_t place = 0; place < letters.size; place++)
        counts->of_code[fwy_align_code((uint8_t)letters.data[place])]++;
}

/* How often a pair of standard letters has each score. */
typedef struct score_spread {
    double weights[UINT8_MAX + 1]; /* from INT8_MIN */
    double total;
    int least;
    int most;
} score_spread;

/* The counts of the standard letters, in their order. A few letters of the usual composition are
 * added, or a short sequence would look biased by chance. */
static void estimate_shares(const fwy_align_scoring *scoring, const char *standard,
                            const letter_counts *counts, double *shares)
{
    uint32_t merged[FWY_ALIGN_CODES] = {0}; /* so that U counts as T */
    for (size_t code = 0; code < FWY_ALIGN_CODES; code++)
        merged[scoring->symbol[code]] += counts->of_code[code];
    const bool is_protein = strlen(standard) == COUNT_OF(amino_acid_frequencies);
    for (size_t k = 0; standard[k]; k++)
        shares[k] = merged[scoring->symbol[fwy_align_code((uint8_t)standard[k])]] +
                    PSEUDOCOUNTS_PER_LETTER *
                        (is_protein ? amino_acid_frequencies[k] * (double)strlen(standard) : 1);
}

static void spread_scores(const fwy_align_scoring *scoring, const char *standard,
                          const letter_counts *query, const letter_counts *target,
                          score_spread *spread)
{
    double shares[2][FWY_ALIGN_CODES];
    estimate_shares(scoring, standard, query, shares[0]);
    estimate_shares(scoring, standard, target, shares[1]);
    for (size_t a = 0; standard[a]; a++) {
        const int8_t *const row = scoring->matrix[fwy_align_code((uint8_t)standard[a])];
        for (size_t b = 0; standard[b]; b++) {
            const int score = (int)row[fwy_align_code((uint8_t)standard[b])];
            spread->weights[score - INT8_MIN] += shares[0][a] * shares[1][b];
            spread->total += shares[0][a] * shares[1][b];
            spread->least = score < spread->least ? score : spread->least;
            spread->most = score > spread->most ? score : spread->most;
        }
    }
}

/* The root of log mean(exp(lambda * score)), but at most `lambda`; or 0 if it has none above 0. The
 * function is convex, so Newton's steps come down to it from above. */
static double ungapped_lambda(const score_spread *spread, double lambda)
{
    while (lambda > SMALLEST_LAMBDA) {
        const double ratio = exp(lambda);
        double power = exp(lambda * spread->least);
        double sum = 0;
        double slope = 0;
        for (int score = spread->least; score <= spread->most; score++) {
            sum += spread->weights[score - INT8_MIN] * power;
            slope += spread->weights[score - INT8_MIN] * power * score;
            power *= ratio;
        }
        if (sum <= spread->total)
            return lambda;
        const double step = log(sum / spread->total) * sum / slope;
        if (step < LAMBDA_PRECISION)
            return lambda;
        lambda -= step;
    }
    return 0;
}

/* The sum of exp(-lambda * cost) over gaps of all lengths. */
static double weight_of_gaps(const fwy_align_scoring *scoring, double lambda)
{
    return exp(-lambda * scoring->open) / (1 - exp(-lambda * scoring->extend));
}

double composition_factor(const score_statistics *statistics, const fwy_align_scoring *scoring,
                          const letter_counts *query, const letter_counts *target)
{
    score_spread spread = {0};
    spread_scores(scoring, statistics->matrix ? STANDARD_AMINO_ACIDS : STANDARD_BASES, query,
                  target, &spread);
    const double usual = statistics->ungapped_lambda;
    const double own = ungapped_lambda(&spread, usual);
    if (own == 0)
        return 0;
    const double more_gaps = weight_of_gaps(scoring, own) / weight_of_gaps(scoring, usual);
    return own / usual * pow(statistics->lambda / usual, more_gaps - 1);
}

/* ---- Length --------------------------------------------------------------------------------- */

typedef struct alignment_room {
    double places; /* where the alignment can begin, on average; at least 1 */
    double chance; /* that it fits at all */
} alignment_room;

static double mean_length(const score_statistics *statistics, double score)
{
    return statistics->length_slope * score + statistics->length_intercept;
}

/* A variance's line does not hold for low scores. */
static double on_line(const score_statistics *statistics, double slope, double intercept,
                      double score)
{
    return fmax(slope * score + intercept, 2 * slope / statistics->lambda);
}

static alignment_room room_in(const score_statistics *statistics, uint32_t length, double score)
{
    const double spare = length - mean_length(statistics, score);
    const double deviation = sqrt(
        on_line(statistics, statistics->variance_slope, statistics->variance_intercept, score));
    const double z = spare / deviation;
    const double chance = erfc(-z / M_SQRT2) / 2;
    const double density = exp(-z * z / 2) / sqrt(2 * M_PI);
    return (alignment_room){fmax(spare * chance + deviation * density, 1), chance};
}

/* ---- Scores --------------------------------------------------------------------------------- */

/* The score that is as rare for the usual composition. */
static double usual_score(const score_statistics *statistics, sequence_pair pair, int32_t score)
{
    const double pivot = PIVOT_NATS / statistics->lambda;
    return fmin(score, pivot + pair.composition_factor * (score - pivot));
}

double chance_rate(const score_statistics *statistics, sequence_pair pair, int32_t score)
{
    const double usual = usual_score(statistics, pair, score);
    const alignment_room query = room_in(statistics, pair.query_length, usual);
    const alignment_room target = room_in(statistics, pair.target_length, usual);
    const double covariance =
        on_line(statistics, statistics->covariance_slope, statistics->covariance_intercept, usual);
    const double area = query.places * target.places + covariance * query.chance * target.chance;
    return log(statistics->k * area / pair.target_length) - statistics->lambda * usual;
}

double bit_score(const score_statistics *statistics, sequence_pair pair, int32_t score)
{
    return (statistics->lambda * usual_score(statistics, pair, score) - log(statistics->k)) / M_LN2;
}

/* The share of a target where an alignment can begin is least if the target only just holds it. */
static double lowest_rate(const score_statistics *statistics, sequence_pair pair, int32_t score)
{
    const double share = 1 / (1 + fmax(mean_length(statistics, score), 0));
    return log(statistics->k * room_in(statistics, pair.query_length, score).places * share) -
           statistics->lambda * score;
}

typedef double rate_function(const score_statistics *statistics, sequence_pair pair, int32_t score);

static int32_t invert(rate_function *rate_of, const score_statistics *statistics,
                      sequence_pair pair, double rate)
{
    int32_t low = 0;
    int32_t high = 64;
    for (; rate_of(statistics, pair, high) > rate; high *= 2) {
        if (high > INT32_MAX / 2)
            return INT32_MAX;
        low = high;
    }
    while (low + 1 < high) {
        const int32_t middle = low + (high - low) / 2;
        *(rate_of(statistics, pair, middle) > rate ? &low : &high) = middle;
    }
    return high;
}

int32_t least_score(const score_statistics *statistics, sequence_pair pair, double rate)
{
    return invert(chance_rate, statistics, pair, rate);
}

int32_t least_score_of_query(const score_statistics *statistics, uint32_t query_length, double rate)
{
    return invert(lowest_rate, statistics, (sequence_pair){query_length}, rate);
}
