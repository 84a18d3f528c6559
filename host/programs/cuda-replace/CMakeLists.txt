add_library(fallway-cuda-replace SHARED cuda_replace.c)
fallway_target(fallway-cuda-replace)
set_target_properties(fallway-cuda-replace PROPERTIES OUTPUT_NAME cuda_replace INSTALL_RPATH $ORIGIN)
target_include_directories(fallway-cuda-replace PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_link_libraries(fallway-cuda-replace PRIVATE fallway Threads::Threads)
# Its engine's threads last as long as the process, so its code must too.
target_link_options(fallway-cuda-replace PRIVATE LINKER:-z,nodelete)
install(TARGETS fallway-cuda-replace)
install(FILES cuda_replace.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/fallway COMPONENT development)
