import random
import subprocess

import numpy as np
import pandas as pd
import pytest
from Bio import SearchIO
from Bio.Seq import Seq

import fallway
import fallway.dask


@pytest.fixture
def files(tmp_path):
    """Three proteins, and four shards of DNA in which each is coded often, on either strand."""
    generator = random.Random(1)

    def dna(length):
        return "".join(generator.choices("ACGT", k=length))

    genes = [dna(150).replace("TA", "CA").replace("TGA", "CGA") for _ in range(3)]
    queries = tmp_path / "queries.fa"
    queries.write_text("".join(f">q{k}\n{Seq(gene).translate()}\n" for k, gene in enumerate(genes)))
    shards = [tmp_path / f"{number}.fa" for number in range(4)]
    for number, shard in enumerate(shards):
        records = []
        for target in range(2 * number):
            copies = [Seq(gene[: generator.choice([90, 150])]) for gene in genes * 2]
            parts = (generator.choice([each, each.reverse_complement()]) for each in copies)
            letters = "".join(dna(generator.randrange(50, 300)) + str(part) for part in parts)
            records.append(f">s{number}-{target} contig\n{letters}\n")
        shard.write_text("".join(records))
    whole = tmp_path / "whole.fa"
    whole.write_text("".join(shard.read_text() for shard in shards))
    return queries, shards, whole


def test_pandas_and_biopython_read_what_the_command_finds(files, tmp_path):
    queries, _, whole = files
    table = tmp_path / "hits.tsv"
    subprocess.run(["fallway", "search", queries, whole, "-o", table], check=True)
    hits = fallway.search(queries, whole)
    frame = pd.DataFrame(hits)
    printed = pd.read_csv(table, sep="\t", names=list(frame.columns[:12]))
    pd.testing.assert_frame_equal(printed, frame.iloc[:, :12], rtol=0.01, atol=0)
    assert " ".join(printed.columns).startswith("qseqid sseqid pident length mismatch gapopen")
    assert hits.summary.database_alphabet == "nucleotide"
    assert set(frame.description) == {"contig"}

    targets = {record.id: Seq(record.letters) for record in fallway.Sequences(whole)}
    parsed = [hsp for result in SearchIO.parse(table, "blast-tab") for hsp in result.hsps]
    assert len(parsed) == len(frame) >= 3 * 24
    for hsp, row in zip(parsed, frame.itertuples(), strict=True):
        letters = targets[hsp.hit_id][hsp.hit_start : hsp.hit_end]
        strand = letters if row.sframe > 0 else letters.reverse_complement()
        assert strand.translate() == row.sseq.replace("-", "")


def test_no_hits_still_have_columns(files):
    queries, shards, _ = files
    frame = pd.DataFrame(fallway.search(queries, fallway.Sequences(shards[1]), evalue=1e-200))
    assert frame.empty
    assert frame.evalue.dtype == np.float64
    with pytest.raises(fallway.BadArgumentError, match="use one of 11/1"):
        fallway.search(queries, shards[1], gap_existence=1, gap_extend=1)


@pytest.mark.parametrize("top", [None, 7])
def test_shards_give_the_evalues_of_the_whole(files, top):
    queries, shards, whole = files
    how = {"top": top, "matrix": fallway.Matrix("BLOSUM80")}
    hits = fallway.dask.search_database(queries, shards, **how).compute(scheduler="processes")
    expected = fallway.search(queries, whole, **how)
    pd.testing.assert_frame_equal(pd.DataFrame(hits), pd.DataFrame(expected), check_exact=True)
    assert hits.summary == expected.summary


def test_a_degenerate_primer_is_placed():
    primer = fallway.Sequences.from_bytes(">p\nGTGYCAGCMGCC\n")
    genome = fallway.Sequences.from_bytes(">g one two\nAAGTGCCAGCAGCCNNNNNNNNNNNNGTGTCAGCGGCC\n")
    scoring = fallway.Scoring(mode="infix", matrix=fallway.Matrix.iupac(0, -1))
    sites = fallway.align_in_full(primer, genome, scoring, all_sites=True, min_score=-1)
    assert [(site.target_begin, site.cigar) for site in sites] == [(2, "12="), (26, "8=1X3=")]
    assert genome.description(0) == "one two"
