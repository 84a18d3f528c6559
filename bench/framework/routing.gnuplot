# Plots the table that `bench-routing --table FILE` writes:
#
#     gnuplot -c bench/framework/routing.gnuplot FILE > docs/routing.svg

set terminal svg size 960,680 font "sans,12" background "white"
set datafile separator tab
set multiplot layout 2,2
set logscale xy
set format x "%.0s %c"
set format y "%.0s %c"
set xtics 100
set grid linecolor "#dddddd"
set key bottom right
set border 3
set tics nomirror
unset mxtics
unset mytics

backends = "cuda opencl cpu-avx2 reference"
colours = "#1b9e77 #d95f02 #7570b3 #999999"
rows(operation, who) = sprintf("< grep -P '^%s\\t%s\\t' '%s'", operation, who, ARG1)

do for [operation in "replace tokenize decompress align"] {
    unit = operation eq "align" ? "cells" : "bytes"
    set title operation
    set xlabel unit
    set ylabel unit . " a second"
    plot for [i = 1:words(backends)] rows(operation, word(backends, i)) using 3:($3 / $4) \
             with lines linewidth 2 linecolor rgb word(colours, i) title word(backends, i), \
         rows(operation, "fastest") using 3:($3 / $4) \
             with points pointtype 6 pointsize 0.8 linecolor "black" title "policy = fastest"
}
