fallway_benchmark(startup startup.c)
fallway_benchmark(transfers transfers.c)
