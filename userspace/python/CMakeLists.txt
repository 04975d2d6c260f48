# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The Python package's own library: the objects of libibpma, with only the C interface showing. It has its own
# C++ runtime, so that it agrees with whichever one PyTorch has loaded.
add_library(ibpma_python MODULE EXCLUDE_FROM_ALL $<TARGET_OBJECTS:ibpma_api>)
set(dependencies ${LIB_DEPENDENCIES_LDFLAGS})
list(REMOVE_ITEM dependencies -libverbs)
target_link_libraries(ibpma_python PRIVATE $<TARGET_FILE:ibpma_internal> ${dependencies} Threads::Threads)
add_dependencies(ibpma_python ibpma_internal)
target_link_options(ibpma_python PRIVATE -s -static-libstdc++ LINKER:-z,defs
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/library.map LINKER:--gc-sections LINKER:-z,nodelete)
set_target_properties(ibpma_python PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/library.map)
