# Adds to `target` the text of every .cl and .cu file in the given folders: see gpu_source.
function(fallway_embed_kernels target)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed_kernel.cmake)
  set(search ${PROJECT_SOURCE_DIR}/plugins
             ${PROJECT_SOURCE_DIR}/plugin-api ${PROJECT_SOURCE_DIR}/plugin-api/include)
  list(TRANSFORM ARGN APPEND /*.c[lu] OUTPUT_VARIABLE patterns)
  file(GLOB kernels CONFIGURE_DEPENDS ${patterns})
  foreach(kernel ${kernels})
    cmake_path(GET kernel STEM name)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/kernels/${name}.c)
    add_custom_command(OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DSOURCE=${kernel} -DOUTPUT=${output} "-DSEARCH=${search}"
              -P ${script}
      DEPENDS ${kernel} ${script}
      DEPFILE ${output}.d
      COMMENT "Embedding the ${name} kernels"
      VERBATIM)
    target_sources(${target} PRIVATE ${output})
  endforeach()
endfunction()
