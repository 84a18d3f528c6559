fallway_benchmark(gzip gzip.c samples.c ../tiles/peers.c)
target_link_libraries(bench-gzip PRIVATE PkgConfig::libdeflate PkgConfig::isal)
