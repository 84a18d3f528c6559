/* Tells a backend which characters are the anchors of text_rules.h. */
#ifndef FALLWAY_OPS_TOKENIZE_ANCHORS_H
#define FALLWAY_OPS_TOKENIZE_ANCHORS_H

#include "ops/tokenize/stage.h"

/* Whether the stage leaves an anchor as it is, whatever anchor comes before it. */
bool stage_has_islands(const stage_run *self);

/* The stage's fwy_anchor_rules, which are made on first use and last as long as the vocabulary. */
fwy_status stage_anchor_rules(const stage_run *self, blob **rules);

#endif
