fallway_benchmark(tiles tiles.c workload.c peers.c nvcomp.c)
