set(FALLWAY_OPERATIONS replace tokenize tiles align)

add_library(fallway-plugin-common OBJECT common/job.c common/cpu_backend.c)
fallway_target(fallway-plugin-common)
target_link_libraries(fallway-plugin-common PUBLIC Fallway::plugin-api)

add_subdirectory(reference)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_subdirectory(cpu-avx2)
endif()
