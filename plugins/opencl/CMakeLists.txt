add_library(fallway-opencl-device OBJECT plugin.c table.c)
fallway_target(fallway-opencl-device)
target_compile_definitions(fallway-opencl-device PUBLIC CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(fallway-opencl-device PUBLIC Fallway::plugin-api OpenCL::OpenCL)

fallway_gpu_plugin(opencl)
