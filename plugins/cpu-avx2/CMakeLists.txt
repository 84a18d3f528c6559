list(TRANSFORM FALLWAY_OPERATIONS PREPEND ../cpu/ OUTPUT_VARIABLE driver_folders)
fallway_sources(operations ${FALLWAY_OPERATIONS} ${driver_folders})
set_source_files_properties(${operations} PROPERTIES COMPILE_OPTIONS "-mavx2;-mbmi;-mbmi2;-mpopcnt")
fallway_plugin(cpu-avx2 plugin.c ../common/replace/automaton.c ${operations}
               ../common/tokenize/packed_trie.c ../common/tokenize/tables.c)
target_link_libraries(fallway-cpu-avx2 PRIVATE fallway-plugin-common PkgConfig::libdeflate m)
install(TARGETS fallway-cpu-avx2 DESTINATION ${FALLWAY_INSTALL_PLUGIN_DIR})
