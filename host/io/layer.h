/* One layer of a reader's compression: it takes a source's bytes and lends their plain form. While
 * the caller works on one piece, a thread decodes the next. */
#ifndef FALLWAY_IO_LAYER_H
#define FALLWAY_IO_LAYER_H

#include "io/source.h"
#include "io/unpacker.h"

typedef struct reader_layer reader_layer;

/* `head` is the piece that `source` has just lent, and the source is the layer's from now on.
 * `how` is an unpacker that has not run. Close the layer whatever the outcome. */
fwy_status layer_open(byte_source *source, fwy_input head, fwy_engine *engine, const unpacker *how,
                      reader_layer **layer);
void layer_close(reader_layer *self);

/* A byte_supplier, with a reader_layer as its context. */
fwy_status layer_next(void *layer, size_t most, const fwy_call *call, fwy_input *piece);

/* Both are known once there has been a piece. */
fwy_container layer_container(const reader_layer *self);
uint64_t layer_stored_position(const reader_layer *self);

#endif
