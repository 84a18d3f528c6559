/* The peers that are programs. They work on files in a temporary folder. */
#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "peers.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct desk {
    char folder[PATH_MAX];
    char programs[PATH_MAX];
} desk;

static const char *path_in(const char *folder, const char *name, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s", folder, name);
    return path;
}

static bool write_fasta(const desk *self, const char *name, const collection *sequences)
{
    char path[PATH_MAX];
    FILE *const file = fopen(path_in(self->folder, name, path), "w");
    for (size_t index = 0; file && index < sequences->count; index++) {
        const fwy_sequence next = fwy_sequences_get(sequences->set, index);
        fprintf(file, ">%s\n%.*s\n", next.id, (int)next.length, next.letters);
    }
    return file && fclose(file) == 0;
}

static bool desk_open(desk *self, const char *programs, const collection *queries,
                      const collection *targets)
{
    path_in(P_tmpdir, "fallway-bench-XXXXXX", self->folder);
    return bench_check(mkdtemp(self->folder) && realpath(programs, self->programs) &&
                           write_fasta(self, "queries.fa", queries) &&
                           write_fasta(self, "targets.fa", targets),
                       "preparing a peer's files");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static void desk_close(const desk *self)
{
    nftw(self->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* Its standard output becomes the file "log". */
static bool run_program(const desk *self, const char *const *words)
{
    char path[PATH_MAX];
    path_in(self->programs, words[0], path);
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        if (chdir(self->folder) == 0 && freopen("log", "w", stdout))
            execv(path, (char *const *)words);
        _exit(EXIT_FAILURE);
    }
    int status;
    return bench_check(child > 0 && waitpid(child, &status, 0) == child && status == 0, path);
}

static char *read_result(const desk *self, const char *name)
{
    char path[PATH_MAX];
    size_t size;
    return bench_read_file(path_in(self->folder, name, path), &size);
}

/* The number after the next `label`, which moves *text on; 0 if there is none. */
static double number_after(const char **text, const char *label)
{
    *text = *text ? strstr(*text, label) : NULL;
    if (!*text)
        return 0;
    *text += strlen(label);
    return strtod(*text, NULL);
}

bench_timing time_cudasw(const char *folder, const collection *queries, const collection *targets,
                         int32_t *best_scores)
{
    desk place;
    double seconds = 0;
    if (!folder)
        return (bench_timing){0};
    if (desk_open(&place, folder, queries, targets) &&
        run_program(&place, WORDS("makedb", "targets.fa", "db")) &&
        run_program(&place, WORDS("align", "--query", "queries.fa", "--db", "db", "--dpx",
                                  "--uploadFull", "--top", "10", "--verbose", "--of", "hits"))) {
        char *const log = read_result(&place, "log");
        char *const hits = read_result(&place, "hits");
        const char *rest = log;
        seconds = number_after(&rest, "Total time: ");
        rest = hits;
        for (size_t query = 0; query < queries->count; query++)
            best_scores[query] = (int32_t)number_after(&rest, "Result 0. Score: ");
        free(log);
        free(hits);
    }
    desk_close(&place);
    return (bench_timing){seconds, seconds, seconds};
}

static double children_cpu_seconds(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

/* Its CPU time. SWIPE leaves the first gap position out of its open cost. */
static double run_swipe(const desk *self, const char *queries)
{
    const double before = children_cpu_seconds();
    const bool has_run = run_program(self, WORDS("swipe", "-i", queries, "-d", "db", "-G", "10",
                                                 "-E", "1", "-a", "1", "-v", "10", "-b", "0"));
    return has_run ? children_cpu_seconds() - before : 0;
}

bench_timing time_swipe(const char *folder, const collection *queries, const collection *targets)
{
    desk place;
    double seconds = 0;
    if (!folder)
        return (bench_timing){0};
    if (desk_open(&place, folder, queries, targets) &&
        run_program(&place, WORDS("makeblastdb", "-in", "targets.fa", "-dbtype", "prot",
                                  "-blastdb_version", "4", "-out", "db"))) {
        const double loading = run_swipe(&place, "/dev/null");
        seconds = fmax(run_swipe(&place, "queries.fa") - loading, 0);
    }
    desk_close(&place);
    return (bench_timing){seconds, seconds, seconds};
}
