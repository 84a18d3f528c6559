# Only the kernels get the wider instruction set. The probe and the drivers run on any x86-64.
fallway_sources(kernels ${FALLWAY_OPERATIONS})
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "-mavx2;-mbmi;-mbmi2;-mpopcnt")
fallway_plugin(cpu-avx2 plugin.c kernels.c ${kernels})
target_link_libraries(fallway-cpu-avx2 PRIVATE fallway-cpu-drivers fallway-algorithms fallway-plugin-common)
install(TARGETS fallway-cpu-avx2 DESTINATION ${FALLWAY_INSTALL_PLUGIN_DIR})
