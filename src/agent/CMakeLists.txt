# libhotloop-agent.so. It has its own copy of the layers that it uses: position-independent, hidden and
# never sanitized.
add_library(hotloop-agent MODULE)
foreach(layer agent arch format unwind)
  hotloop_sources(sources ${layer})
  target_sources(hotloop-agent PRIVATE ${sources})
endforeach()
set_target_properties(hotloop-agent PROPERTIES
  C_VISIBILITY_PRESET hidden
  INTERPROCEDURAL_OPTIMIZATION OFF
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

target_include_directories(hotloop-agent PRIVATE ${PROJECT_SOURCE_DIR}/include)

# Always optimised: the handler has a budget of time and of stack, and the wrappers rely on tail calls.
target_compile_options(hotloop-agent PRIVATE
  -O2 -fno-sanitize=all -U_FORTIFY_SOURCE -fasynchronous-unwind-tables -ftls-model=initial-exec
  -ffunction-sections)
set_source_files_properties(freestanding.c PROPERTIES COMPILE_OPTIONS -ffreestanding)

# initfirst: start before any library's constructor. now: the handler must never enter the lazy binder.
target_link_options(hotloop-agent PRIVATE
  -fno-sanitize=all -pthread LINKER:-z,initfirst,-z,now,-z,defs,-z,nodelete,--gc-sections)
target_link_libraries(hotloop-agent PRIVATE ${CMAKE_DL_LIBS})

install(TARGETS hotloop-agent LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/hotloop)
install(FILES ${PROJECT_SOURCE_DIR}/include/hotloop.h ${PROJECT_SOURCE_DIR}/include/hotloop.f90 TYPE INCLUDE)
