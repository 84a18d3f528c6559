fallway_benchmark(overhead overhead.c)

# It times each operation's own typical job, as calibration does, so it links the library's insides.
fallway_benchmark(routing routing.c)
target_link_libraries(bench-routing PRIVATE fallway-core)
