/* Decodes crush v1. A tile's bytes are dealt out in turn to independent sub-streams, so each lane
 * decodes one of them. The lanes produce a byte a turn and so stay level, which means that
 * neighbouring lanes write neighbouring bytes and their stores coalesce. */

#include "tile.clh"

#include "team.clh"

FUNCTION u32 field_at(GLOBAL const u8 *bytes)
{
    return bytes[0] | bytes[1] << 8;
}

/* Decodes `size` bytes of tokens into every `stride`th byte of `plain`. */
FUNCTION bool decode_sub_stream(GLOBAL const u8 *RESTRICT tokens, u32 size,
                                GLOBAL u8 *RESTRICT plain, u32 stride, u32 share)
{
    u32 next = 0;
    u32 distance = 0;
    u32 match_left = 0;
    /* A byte a turn, not a token, keeps the lanes level and so their stores together. */
    for (u32 produced = 0;; produced++) {
        while (match_left == 0 && size - next > CRUSH_V1_MATCH_SIZE &&
               tokens[next] == CRUSH_V1_MATCH) {
            match_left = field_at(tokens + next + 1);
            distance = field_at(tokens + next + 3);
            next += CRUSH_V1_MATCH_SIZE;
            if (distance == 0 || distance > produced)
                return false;
        }
        if (produced == share)
            return match_left == 0 && size - next == 1 && tokens[next] == CRUSH_V1_END;

        if (match_left != 0) {
            plain[produced * stride] = plain[(produced - distance) * stride];
            match_left--;
        } else if (size - next > CRUSH_V1_LITERAL_SIZE && tokens[next] == CRUSH_V1_LITERAL) {
            plain[produced * stride] = tokens[next + 1];
            next += CRUSH_V1_LITERAL_SIZE;
        } else {
            return false;
        }
    }
}

KERNEL(LANES) decode_tiles(TILE_PARAMETERS)
{
    GROUP_SHARED team_memory team;
    OPEN_TILE_PARAMETERS;
    const tile_entry entry = entries[group_id()];
    const u32 streams = entry.sub_streams;
    const u32 table_size = streams * WORD_SIZE;
    const u32 tokens_size = entry.packed_size - table_size;
    GLOBAL const u8 *const tile = packed + entry.packed_offset;
    const tile_words table = words_of(tile, table_size);

    /* A stored tile is left to finish_tiles. */
    bool is_good = entry.packed_size >= table_size && !(entry.flags & ENTRY_STORED);
    for (u32 stream = local_id(); stream < streams && is_good; stream += LANES) {
        const u32 start = word_at(table, stream);
        const u32 end = stream + 1 < streams ? word_at(table, stream + 1) : tokens_size;
        is_good = start <= end && end <= tokens_size && (stream != 0 || start == 0) &&
                  decode_sub_stream(tile + table_size + start, end - start,
                                    plain + entry.plain_offset + stream, streams,
                                    crush_v1_share(entry.plain_size, stream, streams));
    }
    const bool is_damaged = team_any(&team, !is_good);
    if (local_id() == 0)
        verdicts[group_id()] = is_damaged ? VERDICT_DAMAGED : VERDICT_GOOD;
}
