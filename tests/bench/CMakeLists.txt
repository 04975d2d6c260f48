# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Optimised, unlike the tests, so that the loop they compare against is fair.
function(ibpma_add_bench name)
    add_executable(bench_${name} ${name}.cpp)
    target_compile_options(bench_${name} PRIVATE -O2)
    target_link_libraries(bench_${name} PRIVATE ${ARGN})
    set_target_properties(bench_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
endfunction()

ibpma_add_bench(snapshot test_sim ibpma_shared)
ibpma_add_bench(scrape test_support)
ibpma_add_bench(pair ibpma_shared)
ibpma_add_bench(state test_support ibpma::store ibpma_internal)
ibpma_add_bench(bare_loop ibumad)
