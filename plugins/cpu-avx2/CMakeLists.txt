# Only the kernels get the wider instruction sets. The probe and the drivers run on any x86-64.
set(avx2 -mavx2 -mbmi -mbmi2 -mpopcnt)
fallway_sources(kernels ${FALLWAY_OPERATIONS})
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "${avx2}")
set(folder ${PROJECT_SOURCE_DIR}/plugins/cpu-avx512)
fallway_sources(wide_kernels ${folder} ${folder}/align)
set_source_files_properties(${wide_kernels} PROPERTIES
  COMPILE_OPTIONS "${avx2};-mavx512bw;-mavx512vl;-mavx512vbmi;-mavx512vbmi2")

fallway_plugin(cpu-avx2 plugin.c kernels.c ${kernels} ${wide_kernels})
target_link_libraries(fallway-cpu-avx2 PRIVATE fallway-cpu-drivers fallway-algorithms fallway-plugin-common)
install(TARGETS fallway-cpu-avx2 DESTINATION ${FALLWAY_INSTALL_PLUGIN_DIR})
