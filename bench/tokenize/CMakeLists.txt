fallway_benchmark(tokenize main.c peer.c)
target_compile_definitions(bench-tokenize PRIVATE PEERS_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/peers.py")
