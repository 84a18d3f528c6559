#!/usr/bin/env bash
# shellcheck source=tests/support/command.sh
source "$(dirname "$0")/../support/command.sh"

readonly QUERY=MKWCHYFWPDEGHAAARNWCYHMFWKDE RELATIVE=MKWCHYFWPDEGHRNWCYHMFWKDE

# fasta FILE ID LETTERS [ID LETTERS]...
fasta() {
    printf '>%s\n%s\n' "${@:2}" >"$1"
}

# Prints its result with spaces for tabs.
align() {
    fallway align "$@" | tr '\t' ' '
}

proteins() {
    fasta q.fa q $QUERY
    fasta t.fa w W a $RELATIVE self $QUERY b $RELATIVE
}

test_scores_come_in_the_files_order() {
    proteins
    expect_output $'q w 11\nq a 165\nq self 190\nq b 165' align q.fa t.fa
    expect_output 'q a 164' align q.fa - --open 12 < <(sed -n 3,4p t.fa)
    expect_output 'relative 165 13=3I12=' example-align
}

test_top_hits_prefer_the_earlier_target() {
    proteins
    expect_output $'q self 190\nq a 165' align q.fa t.fa --top 2
    expect_output $'q a 165\nq self 190\nq b 165' align q.fa t.fa --min-score 165
    expect_output 'q self 190' align q.fa t.fa --min-score 165.5 --top 9
}

test_full_results() {
    fasta q.fa q PP$QUERY
    fasta t.fa t G$RELATIVE
    expect_output "q t 165 3 30 2 26 2S13=3I12= 89.29 1 3 $QUERY MKWCHYFWPDEGH---RNWCYHMFWKDE" \
        align q.fa t.fa --aligned
    expect_status 0 align q.fa t.fa --format pretty
    expect_contains "$out" $'|||||||||||||   ||||||||||||\ntarget         2 MKWCHYFWPDEGH---RNWCYHMFWKDE 26'
}

test_pairs() {
    fasta q.fa one W two P
    fasta t.fa uno W dos W
    expect_output $'one uno 11\ntwo dos -4' align q.fa t.fa --pairs --mode semiglobal
    fasta t.fa uno W
    expect_error 1 'as many targets as queries' align q.fa t.fa --pairs
}

test_files_as_people_save_them() {
    fasta q.fa q $QUERY
    printf '\xef\xbb\xbf\r\n; old\r\n>t\tx > y\r\n  1 mkwchyfwpd EGH---\r\n\r\nRNW..CYHMFWKDE' | gzip >t.gz
    printf '\n>empty\r' | gzip >>t.gz
    expect_output $'q t 165\nq empty 0' align q.fa t.gz
    printf '@t\nMKWCHYFWPDEGH\nRNWCYHMFWKDE\n+t\n@IIIIIIIIIIII\n+IIIIIIIIIII\n' >t.fq
    expect_output 'q t 165' align q.fa t.fq
}

test_bad_files_are_named_by_line() {
    fasta q.fa q $QUERY
    printf '>a\nMK\nM?K\n' >t.fa
    expect_error 1 "t.fa:3: '?' cannot be part" align q.fa t.fa -o out
    printf '@a\nACGT\n+\nII\n' >t.fa
    expect_error 1 't.fa:4: a has 4 letters' align q.fa t.fa -o out
    printf 'A C\nA 1 2\nC 1\n' >t.fa
    expect_error 1 't.fa:3: the row for C' align q.fa q.fa --matrix t.fa -o out
    expect_error 1 'q.fa:1: expected a profile' align --mode viterbi q.fa q.fa -o out
    expect_files q.fa t.fa
}

test_impossible_jobs_are_refused_by_name() {
    proteins
    expect_error 2 'less than the extend cost' align q.fa t.fa --open 1 --extend 2
    expect_error 1 'could pass 32 bits' align q.fa t.fa --mode global --open 99999999 --extend 99999999
    expect_error 2 'neither a file nor a built-in' align q.fa t.fa --matrix BLOSUM61
    expect_error 2 'two strands' align q.fa t.fa --both-strands
}

test_nucleotides() {
    fasta q.fa rna GGUUUACA
    fasta t.fa same GGTTTACA other TGTAAACC
    expect_output $'rna same 40 +\nrna other 40 -' align q.fa t.fa --both-strands
    expect_contains "$err" NUC.4.4
    expect_output 'rna same 16 1 8 1 8 8= 100.00 0 0' align q.fa t.fa --match 2 --mismatch -1 --top 1 --cigar
}

test_a_degenerate_primer_is_placed_in_a_genome() {
    fasta p.fa p GTGYCAGCMGCC
    fasta g.fa g AAGTGCCAGCAGCCNNNNNNNNNNNNGGCCGCTGACACAAGTGTCAGCCGCC
    local primer=(p.fa g.fa --mode infix --iupac --match 0 --mismatch -1 --open 1 --extend 1)
    expect_output 'p g 0 1 12 3 14 12= 100.00 0 0' align "${primer[@]}" --cigar
    expect_status 0 align "${primer[@]}" --all-sites --min-score -1 --both-strands
    expect_equal "$(cut -d' ' -f3,6-8,12 <<<"$out")" $'0 3 14 12= +\n-1 27 38 3=1X8= -\n0 41 52 12= +'
    expect_status 0 align "${primer[@]}" --all-sites --min-score -1 --both-strands --top 2
    expect_equal "$(cut -d' ' -f6 <<<"$out")" $'3\n41'
    expect_error 2 'with a minimum score' align "${primer[@]}" --all-sites
    fasta p.fa p $QUERY
    expect_error 1 'p has the letter F' align "${primer[@]}"
}

test_a_dot_is_a_stop_only_in_a_protein() {
    fasta q.fa q WW
    fasta t.fa stop LE.WW aligned LE.-WW
    expect_status 0 align q.fa t.fa --cigar
    expect_equal "$(cut -d' ' -f2,6 <<<"$out")" $'stop 4\naligned 3'
    fasta t.fa t ACGT....ACGT
    expect_output 't t 40' align t.fa t.fa
}

test_a_pipe_may_cut_a_line_anywhere() {
    fasta q.fa q WW
    local part
    expect_error 1 "standard input:4: '?'" align q.fa - < <(
        for part in '>first record\r' '\nW' 'W' '\r' '\n' '>b\r\n?'; do
            printf %b "$part"
            sleep 0.03
        done
    )
}

test_samtools_accepts_the_sam() {
    need_program samtools
    printf '@r@1\nGGTTTACAG\n+\nABCDEFGHI\n@lost\nNNN\n+\nIII\n' >q.fq
    fasta t.fa 'ref(1)' AATGTAAACC empty ''
    fallway align q.fq t.fa --both-strands --format sam -o out.sam 2>/dev/null
    expect_equal "$(samtools view out.sam | tr '\t' ' ')" \
        "r%401 16 ref%281%29 3 255 1S8= * 0 0 CTGTAAACC IHGFEDCBA AS:i:40 NM:i:0
lost 4 * 0 0 * * 0 0 NNN III"
    fasta t.fa twin A twin C
    expect_error 1 'is repeated' align q.fq t.fa --format sam
}

test_sam_follows_its_specification() {
    need_program samtools
    fasta q.fa 'r%1' ACGTACGTNNNNACGTCCRACGTAAGG '' ACGTCCRACGTTAGG
    fasta t.fa 'chr%1' ACGTACGTNNNNACGTCCRACGTAAGG
    fallway align q.fa t.fa --matrix NUC.4.4 --format sam -o out.sam
    expect_equal "$(samtools view out.sam | cut -f1,3,13)" $'r%1\tchr%1\tNM:i:5\n*\tchr%1\tNM:i:2'
    fasta t.fa 'a(' ACGT a%28 ACGT
    expect_error 1 '"a%28" is repeated' align q.fa t.fa --matrix NUC.4.4 --format sam
    fasta t.fa a ACGT '' ACGT
    expect_error 1 'target 2 is empty' align q.fa t.fa --matrix NUC.4.4 --format sam
}

test_headers_and_comments() {
    printf '# exported\n; by hand\n>  q the query\nWW\n' >q.fa
    printf '# exported\n@ t 1\nWW\n+\n#I\n' >t.fq
    expect_output 'q t 22' align q.fa t.fq
}

test_numbers_are_not_a_sequence() {
    printf '>q\n        10\n1001 WW 1002\n' >q.fa
    printf '>a\nWW\n>b\n30 31\n28 40\n' >t.qual
    expect_error 1 't.qual:3: b has numbers in place of letters' align q.fa t.qual
    fasta t.csfasta a T0120312301203120312031203
    expect_error 1 'numbers in place of letters' align q.fa t.csfasta
    expect_output 'q q 22' align q.fa q.fa
}

test_short_qualities_do_not_swallow_a_read() {
    fasta t.fa t ACGT
    local rest
    for rest in 'IIII\n@r2\nACGT\n+\nIIII' 'III\n@r2\nACG\n+r2\nIIII' '@r2345\nACGT\n+\nIIIII' \
        'IIIIIIIIIIII\n@r2\n\n+\n'; do
        printf '@r1\nACGTACGTACGTACGT\n+\n%b\n' "$rest" >q.fq
        expect_error 1 'q.fq:4: r1 has 16 letters but not as many' align q.fq t.fa
    done
    printf '@r1\nACGTACGTACGTACGT\n+\nIIIII\n@IIII\nACGTA\n+\n' >q.fq
    expect_output 'r1 t 20' align q.fq t.fa
}

test_a_matrix_may_have_a_further_row() {
    printf 'A C G T\nA 2 -3 -3 -3\nC -3 2 -3 -3\nG -3 -3 2 -3\nT -3 -3 -3 2\nN -1 -1 -1 -1\n' >tall
    fasta n.fa n ACGNACG
    fasta t.fa t ACGTACG
    expect_output 'n t 11' align n.fa t.fa --matrix tall
    expect_output 't n 9' align t.fa n.fa --matrix tall
}

test_dna_against_protein_needs_a_matrix() {
    fasta dna.fa d TTGACCGTAGGCATCA
    fasta protein.fa p $QUERY
    expect_error 1 'queries look like nucleotides and the targets like protein' align dna.fa protein.fa
    expect_error 1 'targets look like nucleotides' align protein.fa dna.fa --pairs
    expect_error 1 'queries look like nucleotides' align dna.fa protein.fa --match 2 --mismatch -3
    expect_error 1 'targets look like' align protein.fa dna.fa --match 2 --mismatch -3 --pairs
    expect_output 'd e 0' align dna.fa <(echo '>e') --match 2 --mismatch -3
    expect_status 0 align dna.fa protein.fa --matrix BLOSUM62
    expect_error 1 'is for nucleotides, but the targets are protein' \
        align --mode viterbi "$FALLWAY_SOURCE_DIR/tests/v1/stored/motif.hmm" protein.fa
}

test_built_in_matrices_are_ncbis() {
    need_cases
    local name letters=$FALLWAY_CASES/align/edge/ambiguous.fa
    for name in BLOSUM{45,50,62,80,90} PAM{30,70,250} NUC.4.4; do
        expect_equal "$(align "$letters" "$letters" --matrix "${name,,}")" \
            "$(align "$letters" "$letters" --matrix "$FALLWAY_CASES/align/matrices/$name")"
    done
}

run_tests
