find_path(SIMDE_INCLUDE_DIR simde/x86/avx2.h)
if(NOT SIMDE_INCLUDE_DIR)
  return()
endif()

set(folder ${PROJECT_SOURCE_DIR}/plugins/cpu-avx2)
list(TRANSFORM FALLWAY_OPERATIONS PREPEND ${folder}/ OUTPUT_VARIABLE kernel_folders)
fallway_sources(kernels ${kernel_folders})
fallway_plugin(cpu-neon plugin.c ${folder}/kernels.c ${kernels})
target_include_directories(fallway-cpu-neon SYSTEM PRIVATE ${SIMDE_INCLUDE_DIR})
target_link_libraries(fallway-cpu-neon PRIVATE
  fallway-cpu-drivers fallway-algorithms fallway-plugin-common)
install(TARGETS fallway-cpu-neon DESTINATION ${FALLWAY_INSTALL_PLUGIN_DIR})
