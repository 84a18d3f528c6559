fallway_benchmark(align main.c workloads.c peers.c programs.c)
fallway_benchmark_peer(align parasail parasail.h parasail)
fallway_benchmark_peer(align ssw ssw.h ssw)
target_link_libraries(bench-align PRIVATE m)
