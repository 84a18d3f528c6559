cmake_minimum_required(VERSION 3.22)
project(AcmeGpuPlugin LANGUAGES C)

find_package(FallwayGpuKit REQUIRED)
find_package(OpenCL REQUIRED) # in place of your own API

add_library(acme-gpu MODULE device.c)
set_target_properties(acme-gpu PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
target_link_libraries(acme-gpu PRIVATE Fallway::gpu-kit OpenCL::OpenCL)
