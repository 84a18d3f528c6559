# Only the toolkit's headers are used: the driver and NVRTC are opened at run time.
add_library(fallway-cuda-device OBJECT
  code.c compiler.c driver.c embedded.c interop.c nvrtc_search.c plugin.c sharing.c table.c)
fallway_target(fallway-cuda-device)
target_include_directories(fallway-cuda-device SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(fallway-cuda-device PUBLIC
  Fallway::plugin-api PkgConfig::zstd ${CMAKE_DL_LIBS})

fallway_gpu_plugin(cuda)

# ---- The embedded code ---------------------------------------------------------------------------

# Machine code for each current generation, and PTX for later ones. No kernel uses an instruction
# newer than sm_90's.
set(targets sm_75 sm_80 sm_90 compute_90)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  list(INSERT targets 3 sm_100 sm_120)
endif()
if(CMAKE_CROSSCOMPILING OR FALLWAY_SANITIZE OR CMAKE_BUILD_TYPE STREQUAL Debug)
  set(targets "")
endif()
list(JOIN targets , targets)
set(FALLWAY_CUDA_TARGETS "${targets}" CACHE STRING
    "The code to embed in the cuda plugin, between commas; with none, it needs NVRTC at run time")
set(FALLWAY_NVRTC ${CUDA_nvrtc_LIBRARY} CACHE FILEPATH "The NVRTC that compiles that code")

add_executable(fallway-cuda-embedder EXCLUDE_FROM_ALL embedder.c)
fallway_target(fallway-cuda-embedder)
set_target_properties(fallway-cuda-embedder PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(fallway-cuda-embedder PRIVATE
  fallway-cuda-device fallway-gpu fallway-gpu-operations fallway-algorithms fallway-plugin-common
  PkgConfig::xxhash Threads::Threads)

string(REGEX MATCHALL "[^;, ]+" targets "${FALLWAY_CUDA_TARGETS}")
list(REMOVE_DUPLICATES targets)
set(declarations "")
set(addresses "")
foreach(target ${targets})
  if(NOT target MATCHES "^(sm|compute)_[1-9][0-9]+$")
    message(FATAL_ERROR "FALLWAY_CUDA_TARGETS takes names such as sm_90 and compute_90, not ${target}")
  endif()
  add_custom_command(OUTPUT ${target}.c
    COMMAND fallway-cuda-embedder ${FALLWAY_NVRTC} ${target} compiled ${target}.c
    DEPENDS fallway-cuda-embedder
    COMMENT "Compiling the CUDA kernels for ${target}"
    VERBATIM)
  target_sources(fallway-cuda PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${target}.c)
  string(APPEND declarations "extern const cuda_embedded_code cuda_code_${target};\n")
  string(APPEND addresses "&cuda_code_${target}, ")
endforeach()
file(CONFIGURE OUTPUT codes.c CONTENT "#include \"cuda/embedded.h\"\n\n${declarations}
const cuda_embedded_code *const cuda_embedded_codes[] = {${addresses}NULL};\n")
target_sources(fallway-cuda PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/codes.c)
