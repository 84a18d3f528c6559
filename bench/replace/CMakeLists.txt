fallway_benchmark(replace main.c peers.c workloads.c)
