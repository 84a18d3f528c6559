fallway_benchmark(documents documents.c)
target_link_libraries(bench-documents PRIVATE m)
