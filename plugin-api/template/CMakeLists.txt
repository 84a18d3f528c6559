cmake_minimum_required(VERSION 3.22)
project(AcmePlugin LANGUAGES C)

find_package(FallwayPluginApi 1 REQUIRED)

add_library(acme MODULE plugin.c replace.c tokenize.c tiles.c align.c)
set_target_properties(acme PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
target_compile_features(acme PRIVATE c_std_11)
target_link_libraries(acme PRIVATE Fallway::plugin-api)
