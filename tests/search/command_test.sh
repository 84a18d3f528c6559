#!/usr/bin/env bash
# shellcheck source=tests/support/command.sh
source "$(dirname "$0")/../support/command.sh"

readonly PROTEIN=MKWCHYFWPDEGHAAARNWCYHMFWKDELIVSTQ RELATIVE=MKWCHYFWPDEGHRNWCYHLFWKDELIVSTQ
readonly GENE=ATGAAGTGGTGCCATTACTTCTGGCCAGATGAAGGACATGCTGCTGCTCGTAACTGGTGCTACCATATGTTCTGGAAGGATGAACTGATCGTGTCTACCCAG

other_strand() {
    rev <<<"$1" | tr ACGT TGCA
}

# search COLUMNS ARGUMENT...: prints strong hits with spaces for tabs.
search() {
    fallway search --evalue 1e-6 --columns "$@" | tr '\t' ' '
}

proteins() {
    printf '>q\n%s\n' $PROTEIN >q.fa
    printf '>stranger\nGSSGSSGTTAQLLN\n>relative a\tcousin\nPP%s\n>self\n%s\n' $RELATIVE $PROTEIN >t.fa
}

test_the_table_is_blasts() {
    proteins
    expect_status 0 fallway search q.fa t.fa --evalue 1e-6 --header
    expect_equal "$(cut -f1-10 <<<"$out" | tr '\t' ' ')" \
        "qseqid sseqid pident length mismatch gapopen qstart qend sstart send
q self 100.000 34 0 0 1 34 1 34
q relative 88.235 34 1 1 1 34 3 33"
    expect_equal "$(awk 'NR > 1 && NF == 12 && $11 > 0 && $11 < 1e-12 && $12 > 50' <<<"$out" | wc -l)" 2
    expect_contains "$err" '1 protein query against 3 protein targets (81 letters), BLOSUM62, gaps 11/1: 2 hits'
    expect_output 'self 216' search 'sseqid score' q.fa - --top 1 --quiet < <(gzip <t.fa)
    expect_equal "$err" ''
    expect_status 0 fallway search q.fa t.fa --columns score,nident,positive,gaps,qlen,slen,qcovhsp,sseq,stitle
    expect_contains "$out" $'187\t30\t31\t3\t34\t33\t100\tMKWCHYFWPDEGH---RNWCYHLFWKDELIVSTQ\trelative a cousin'
    expect_contains "$(example-search q.fa t.fa)" 'q relative 30/34 identical'
    expect_error 2 "no column 'qseqd'" fallway search q.fa t.fa --columns qseqd
}

test_alignments_for_people() {
    proteins
    expect_status 0 fallway search q.fa t.fa --format pretty
    expect_contains "$out" "(score 187), identity 30/34 (88.2%), positives 31, gaps 3

query           1 $PROTEIN 34
                  MKWCHYFWPDEGH   RNWCYH+FWKDELIVSTQ
target          3 MKWCHYFWPDEGH---RNWCYHLFWKDELIVSTQ 33"
    printf '>minus\nC%sGG\n' "$(other_strand $GENE)" >dna.fa
    expect_status 0 fallway search q.fa dna.fa --format pretty --top 1
    expect_contains "$out" 'frame -3'
    expect_contains "$out" "target        103 $PROTEIN 2"
}

test_coordinates_are_blasts() {
    printf '>p\n%s\n' $PROTEIN >p.fa
    printf '>gene\n%s\n' $GENE >gene.fa
    printf '>plus\nC%sGG\n>minus\nC%sGG\n' $GENE "$(other_strand $GENE)" >dna.fa
    local columns='qseqid sseqid qstart qend sstart send qframe sframe qseq'
    expect_equal "$(search "$columns" dna.fa p.fa -q)" "plus p 2 103 1 34 2 0 $PROTEIN
minus p 103 2 1 34 -3 0 $PROTEIN"
    expect_equal "$(search "$columns" p.fa dna.fa -q | sort)" "p minus 1 34 103 2 0 -3 $PROTEIN
p plus 1 34 2 103 0 2 $PROTEIN"
    expect_equal "$(search "$columns" gene.fa dna.fa -q | sort)" "gene minus 1 102 103 2 1 -1 $GENE
gene plus 1 102 2 103 1 1 $GENE"

    need_program blastx
    local program query subject
    while read -r program query subject; do
        expect_equal "$(search "$columns" "$query" "$subject" -q | sort)" \
            "$($program -query "$query" -subject "$subject" -evalue 1e-6 -outfmt "6 $columns" | sort | tr '\t' ' ')"
    done <<<$'blastx dna.fa p.fa\ntblastn p.fa dna.fa\nblastn gene.fa dna.fa'
}

test_genetic_codes_and_ambiguous_codons() {
    printf '>p\n%s\n' $PROTEIN >p.fa
    printf '>mitochondrial\n%s\n' ${GENE/TGCCATTACTTCTGGCCAGAT/UGYCATTACTTCTGACCNNAT} >dna.fa
    expect_output "MKWCHYF*PX${PROTEIN:10}" search qseq dna.fa p.fa
    expect_output "MKWCHYFWPX${PROTEIN:10}" search qseq dna.fa p.fa --genetic-code 2
    expect_error 2 'no genetic code 7' fallway search dna.fa p.fa --genetic-code 7
}

test_predicted_proteins_keep_their_coordinates() {
    printf '>p\n%s\n' $PROTEIN >p.fa
    printf '>predicted\r\ngg.pp*uo\r\n%s.\r\n' "${PROTEIN,,}" >t.fa
    expect_output '9 42 43' search sstart,send,slen p.fa t.fa
}

test_an_unclear_alphabet_is_asked_for() {
    proteins
    printf '>peptide\nGATTACA\n' >short.fa
    expect_error 1 'give the query alphabet with --query-alphabet' fallway search short.fa t.fa
    expect_error 1 'with --database-alphabet' fallway search q.fa short.fa
    expect_status 0 fallway search short.fa t.fa --query-alphabet protein
    expect_contains "$err" '1 protein query'
    expect_error 1 'but the letters are protein' fallway search q.fa t.fa --query-alphabet nucleotide
    printf '>a\n%s\n>b\n%s\n>gene\n%s\n' $PROTEIN$PROTEIN $PROTEIN$RELATIVE $GENE >mixed.fa
    expect_error 1 'query gene looks like nucleotides' fallway search mixed.fa t.fa
}

test_scores_without_statistics_are_refused() {
    proteins
    expect_error 2 'gap costs of 3/1 with BLOSUM62: use one of 11/1, 6/2' \
        fallway search q.fa t.fa --gap-existence 3 --gap-extend 1
    expect_error 2 'together' fallway search q.fa t.fa --gap-existence 10
    printf 'E W\nE 1 -1\nW -1 1\n' >own
    expect_error 2 'E-values are not known for these scores' fallway search q.fa t.fa --matrix own
    expect_error 2 'this search aligns protein' fallway search q.fa t.fa --match 1 --mismatch -2
    expect_error 2 'above 0' fallway search q.fa t.fa --evalue 0
    expect_status 0 fallway search q.fa t.fa --matrix pam30
    expect_contains "$err" 'PAM30, gaps 9/1'
}

test_the_evalue_follows_the_size_of_the_database() {
    proteins
    local own larger
    own=$(search evalue q.fa t.fa --top 1 -q)
    larger=$(search evalue q.fa t.fa --top 1 -q --database-letters 8100)
    expect_equal "$(awk "BEGIN { printf \"%.0f\", $larger / $own }")" 100
}

test_bad_and_empty_databases() {
    proteins
    printf '>b\nMK?\n' | cat t.fa - >bad.fa
    expect_error 1 "bad.fa:8: '?'" fallway search q.fa bad.fa -o out
    : >empty.fa
    expect_output '' fallway search q.fa empty.fa
    expect_contains "$err" 'empty.fa holds no sequences'
    expect_output '' fallway search empty.fa t.fa
    expect_output '' fallway search q.fa - <<<'>no letters'
    expect_files q.fa t.fa bad.fa empty.fa
}

run_tests
