/* What the alignment kernels and their drivers agree on. It is C, CUDA and OpenCL at once. */
#ifndef FALLWAY_GPU_ALIGN_LAYOUT_H
#define FALLWAY_GPU_ALIGN_LAYOUT_H

#define ALIGN_GROUP 128

/* ---- The sweep ------------------------------------------------------------------------------ */

#define SWEEP_ROWS 16     /* for each lane */
#define SWEEP_COLUMNS 512 /* in a tile */

typedef struct sweep_pair {
    unsigned query; /* where its letters begin */
    unsigned target;
    unsigned m;
    unsigned n;
    unsigned index; /* of its result */
} sweep_pair;

enum {
    SWEEP_PLAIN,      /* one pass, which keeps the whole trace if there is one */
    SWEEP_CHECKPOINT, /* keeps every tile's edges, and no trace */
    SWEEP_REPLAY      /* traces the one tile that each pair's walker has reached */
};

/* For one launch, over pairs of much the same size. Each has scratch memory for the largest. */
typedef struct sweep_plan {
    unsigned pair_count;
    unsigned lanes; /* in a team */
    unsigned bands;
    unsigned columns;
    unsigned pass;
    unsigned wave; /* band + tile, of the tiles to compute */
    unsigned first_band;

    /* For each pair, in elements. */
    unsigned edge_stride;
    unsigned side_stride;
    unsigned trace_stride;
} sweep_plan;

/* H of a tile's last row, and F of the row below. */
typedef struct sweep_edge {
    int h;
    int f;
} sweep_edge;

/* A lane's H in a tile's last column, and its E for the next. */
typedef struct sweep_side {
    int above;
    int h[SWEEP_ROWS];
    int e[SWEEP_ROWS];
} sweep_side;

typedef struct sweep_end {
    int score;
    unsigned i;
    unsigned j;
} sweep_end;

/* A path on its way back. */
typedef struct sweep_walker {
    unsigned i;
    unsigned j;
    unsigned gap; /* the kind of gap being traced, or 0 */
    unsigned run; /* not yet written */
    unsigned is_done;
} sweep_walker;

/* ---- The DPX search ------------------------------------------------------------------------- */

#define DPX_GROUPS_PER_UNIT 4
#define DPX_LANES 8
#define DPX_ROWS 32 /* for each lane */
#define DPX_BAND (DPX_LANES * DPX_ROWS)
#define DPX_BUNDLE (ALIGN_GROUP / DPX_LANES * 2) /* targets for each group */
#define DPX_OVERFLOW (32767 - 127)               /* a score from here on may have wrapped */

/* One band of one query. */
typedef struct dpx_band {
    unsigned letters; /* where the band's begin */
    unsigned rows;    /* from there to the query's end */
    unsigned is_first;
    unsigned query;
    unsigned track; /* whose edges it uses */
} dpx_band;

/* ---- Viterbi -------------------------------------------------------------------------------- */

/* The rows of a profile's table. Unlike in fwy_align_node, transitions lead out of a node. */
enum {
    VITERBI_ENTRY,
    VITERBI_MM,
    VITERBI_IM,
    VITERBI_DM,
    VITERBI_MD,
    VITERBI_DD,
    VITERBI_MI,
    VITERBI_II,
    VITERBI_MATCH /* and one more for each further code */
};

#endif
