fallway_benchmark(replace main.c peers.c workloads.c)
fallway_benchmark(pipeline pipeline.c)
