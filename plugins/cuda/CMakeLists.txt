# Only the toolkit's headers are used: both libraries are opened at run time.
add_library(fallway-cuda-device OBJECT compiler.c driver.c interop.c plugin.c sharing.c table.c)
fallway_target(fallway-cuda-device)
target_include_directories(fallway-cuda-device SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(fallway-cuda-device PUBLIC Fallway::plugin-api ${CMAKE_DL_LIBS})

fallway_gpu_plugin(cuda)
