/* Whatever is accepted as FASTA or FASTQ has only letters, and a quality for each. */
#include <fallway.h>
#include <stdlib.h>
#include <string.h>

#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fwy_sequences *sequences;
    if (fwy_sequences_open_memory(data, size, NULL, &sequences) != FWY_OK)
        return 0;
    for (size_t index = 0; index < fwy_sequences_count(sequences); index++) {
        const fwy_sequence read = fwy_sequences_get(sequences, index);
        if (strpbrk(read.id, " \t\r\n"))
            abort();
        for (size_t place = 0; place < read.length; place++)
            if (((read.letters[place] < 'A' || read.letters[place] > 'Z') &&
                 read.letters[place] != '*') ||
                (read.qualities && read.qualities[place] < '!'))
                abort();
    }
    fwy_sequences_close(sequences);
    return 0;
}
