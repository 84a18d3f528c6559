add_library(fallway-plugin-api INTERFACE)
add_library(Fallway::plugin-api ALIAS fallway-plugin-api)
target_include_directories(fallway-plugin-api INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
