# The portable drivers, which a plugin links together with its tables of kernels.
fallway_sources(drivers ${FALLWAY_OPERATIONS})
add_library(fallway-cpu-drivers OBJECT eventcount.c kernel_table.c ${drivers})
fallway_target(fallway-cpu-drivers)
# A short loop that straddles two cache lines can take twice as long.
target_compile_options(fallway-cpu-drivers PRIVATE -falign-loops=32)
target_link_libraries(fallway-cpu-drivers PUBLIC Fallway::plugin-api PkgConfig::libdeflate
                      PkgConfig::isal PkgConfig::lz4 PkgConfig::snappy PkgConfig::zstd
                      PkgConfig::zlib m)
