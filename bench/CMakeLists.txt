# The programs that the benchmarks run: one for each source here.

file(GLOB programs CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
endforeach()
target_link_libraries(write_build_log PRIVATE format)
