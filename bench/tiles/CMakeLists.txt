fallway_benchmark(tiles tiles.c workload.c peers.c nvcomp.c)
target_link_libraries(bench-tiles PRIVATE PkgConfig::lz4 PkgConfig::snappy PkgConfig::zstd)
