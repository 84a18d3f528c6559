# libfallway.a, as the target Fallway::static. Its objects are linked into one, and every name but
# the public ones is then made local, so that none can clash with a program's own.

add_library(fallway-static-search OBJECT config/static/installed_folder.c)
fallway_target(fallway-static-search)
target_link_libraries(fallway-static-search PRIVATE fallway-core-needs)

set(parts fallway-core fallway-static-search fallway-os)
set(inputs $<FILTER:$<TARGET_OBJECTS:fallway-core>,EXCLUDE,/installed_folder[.]c>
           $<TARGET_OBJECTS:fallway-static-search> $<TARGET_FILE:fallway-os>)
set(options -r -nostdlib)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  # A distribution's flags may ask for LTO, whose objects have no names to make local.
  list(APPEND options -flinker-output=nolto-rel)
endif()
add_custom_command(OUTPUT fallway.o
  COMMAND ${CMAKE_C_COMPILER} ${options} -o linked.o ${inputs}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden linked.o fallway.o
  BYPRODUCTS linked.o
  DEPENDS ${parts} ${inputs}
  COMMENT "Linking the static library's object"
  COMMAND_EXPAND_LISTS VERBATIM)

# The libraries that it needs are given as flags, so that its users have no packages to find.
set(needs "")
get_target_property(libraries fallway-core-needs INTERFACE_LINK_LIBRARIES)
foreach(library ${libraries})
  if(library MATCHES "^PkgConfig::(.+)")
    list(APPEND needs ${${CMAKE_MATCH_1}_LDFLAGS})
  endif()
endforeach()
list(TRANSFORM CMAKE_C_IMPLICIT_LINK_DIRECTORIES PREPEND -L OUTPUT_VARIABLE system_folders)
list(REMOVE_ITEM needs ${system_folders})
list(APPEND needs -lbz2 -lm -l${CMAKE_DL_LIBS} -pthread)
set(FALLWAY_STATIC_NEEDS ${needs} PARENT_SCOPE)

add_library(fallway-static STATIC ${CMAKE_CURRENT_BINARY_DIR}/fallway.o)
add_library(Fallway::static ALIAS fallway-static)
set_target_properties(fallway-static PROPERTIES OUTPUT_NAME fallway EXPORT_NAME static
                      LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY ${FALLWAY_LIB_DIR})
target_include_directories(fallway-static INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(fallway-static INTERFACE ${needs})

# The run path is how it finds its worker and plugins.
set(installed ${CMAKE_INSTALL_LIBDIR})
if(NOT IS_ABSOLUTE ${installed})
  set(installed $<INSTALL_PREFIX>/${installed})
endif()
target_link_options(fallway-static INTERFACE
  $<BUILD_INTERFACE:-Wl,-rpath,${FALLWAY_LIB_DIR}> $<INSTALL_INTERFACE:-Wl,-rpath,${installed}>)
