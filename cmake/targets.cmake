# What every target of the project shares. The build tree is laid out as the installed one is, so
# the library finds its plugins and worker the same way in both: in a folder beside itself.

set(FALLWAY_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(FALLWAY_LIB_DIR ${PROJECT_BINARY_DIR}/lib)
set(FALLWAY_PLUGIN_DIR ${FALLWAY_LIB_DIR}/fallway)
set(FALLWAY_INSTALL_PLUGIN_DIR ${CMAKE_INSTALL_LIBDIR}/fallway)

function(fallway_target target)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11
    C_STANDARD_REQUIRED ON
    C_EXTENSIONS OFF
    C_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON
    BUILD_RPATH_USE_ORIGIN ON
    RUNTIME_OUTPUT_DIRECTORY ${FALLWAY_BIN_DIR}
    LIBRARY_OUTPUT_DIRECTORY ${FALLWAY_LIB_DIR})
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE FALLWAY_VERSION="${PROJECT_VERSION}")
  # For the headers in support/.
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/plugin-api)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wvla -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef
    -Wno-missing-field-initializers
    # Messages are cut to fit their fields on purpose.
    $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>
    $<$<C_COMPILER_ID:Clang>:-Wno-format-nonliteral>
    $<$<BOOL:${FALLWAY_WERROR}>:-Werror>
    # Floating-point scores must be the same bits on every backend.
    -ffp-contract=off)
  target_link_options(${target} PRIVATE LINKER:--as-needed)
  if(FALLWAY_FUZZ)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endif()
  if(FALLWAY_SANITIZE)
    set(flags -fsanitize=${FALLWAY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_compile_options(${target} PRIVATE ${flags})
    target_link_options(${target} PRIVATE ${flags})
  endif()
endfunction()

# Sets `variable` to the C files in the given folders.
function(fallway_sources variable)
  list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# A plugin NAME.so, as the target fallway-NAME.
function(fallway_plugin name)
  add_library(fallway-${name} MODULE ${ARGN})
  fallway_target(fallway-${name})
  set_target_properties(fallway-${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${FALLWAY_PLUGIN_DIR})
  target_link_libraries(fallway-${name} PRIVATE Fallway::plugin-api Threads::Threads)
  if(NOT FALLWAY_SANITIZE)
    target_link_options(fallway-${name} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()
