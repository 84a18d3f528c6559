# The portable drivers, which a plugin links together with its tables of kernels.
fallway_sources(drivers ${FALLWAY_OPERATIONS})
add_library(fallway-cpu-drivers OBJECT kernel_table.c ${drivers} ../common/replace/automaton.c
            ../common/tokenize/packed_trie.c ../common/tokenize/tables.c)
fallway_target(fallway-cpu-drivers)
target_link_libraries(fallway-cpu-drivers PUBLIC Fallway::plugin-api PkgConfig::libdeflate m)
