# The kinds of row in the outside cases' files/manifest.tsv that must pass.
foreach(kind safety)
  fallway_add_test(files-${kind} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/manifest_test.sh ${kind})
endforeach()
