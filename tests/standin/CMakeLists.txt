# A stand-in for NVIDIA's libraries, and a program that uses it. README.md describes both.
set(standin_folder ${CMAKE_CURRENT_BINARY_DIR}/lib)

# standin_library(TARGET NAME VERSION source...) builds libNAME.so.VERSION.
function(standin_library target name version)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${version} LIBRARY_OUTPUT_DIRECTORY ${standin_folder})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PUBLIC dep::cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

standin_library(standin_driver cuda 1 driver_devices.cpp driver_memory.cpp driver_code.cpp driver_streams.cpp
  driver_addresses.cpp driver_modules.cpp driver_graphs.cpp driver_links.cpp)
standin_library(standin_runtime cudart 13 runtime.cpp)
standin_library(standin_cupti cupti 13 cupti_callbacks.cpp cupti_activity.cpp)
standin_library(standin_nvml nvidia-ml 1 nvml.cpp)
target_link_libraries(standin_runtime PUBLIC standin_driver)
target_link_libraries(standin_cupti PRIVATE dep::cupti_names)

# The tests of call stacks need one file that is optimised and one that is not, whatever the build type.
add_library(standin_step_objects OBJECT script.cpp steps_cuda.cpp steps_mpi.cpp steps_nvtx.cpp steps_process.cpp
  steps_torch.cpp)
add_library(standin_host_code OBJECT steps_host.cpp)
target_compile_options(standin_step_objects PRIVATE -g -O0)
target_compile_options(standin_host_code PRIVATE -g -O2 -fno-optimize-sibling-calls)
foreach(objects standin_step_objects standin_host_code)
  set_target_properties(${objects} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(${objects} PUBLIC standin_runtime)
endforeach()

add_library(standin_main OBJECT main.cpp steps_cupti.cpp)
target_compile_options(standin_main PRIVATE -O0)
target_link_libraries(standin_main PUBLIC standin_runtime)
add_executable(standin_app $<TARGET_OBJECTS:standin_main>)
add_library(standin_steps MODULE)
set_target_properties(standin_steps PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${standin_folder})
foreach(program standin_app standin_steps)
  target_link_libraries(${program} PRIVATE standin_step_objects standin_host_code)
endforeach()

# standin_app looks CUPTI's functions up when it needs them. This one has them bound at its start, as PyTorch has.
add_executable(standin_profiling_app main.cpp steps_cupti.cpp)
target_compile_options(standin_profiling_app PRIVATE -O0 -DSTANDIN_LINKS_CUPTI)
target_link_libraries(standin_profiling_app PRIVATE standin_step_objects standin_host_code standin_cupti)
target_link_options(standin_profiling_app PRIVATE LINKER:-z,now,-z,relro)

set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels.cubin)
add_custom_command(OUTPUT ${kernels} DEPENDS kernels.cu kernels.h VERBATIM
                   COMMAND ${CUWHY_NVCC} -cubin -arch=sm_90 -lineinfo ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o ${kernels})
add_library(standin_kernel_main OBJECT kernel_app.cpp ${kernels})
target_compile_definitions(standin_kernel_main PRIVATE STANDIN_KERNELS="${kernels}")
target_link_libraries(standin_kernel_main PUBLIC standin_driver)
add_executable(standin_kernel_app)
target_link_libraries(standin_kernel_app PRIVATE standin_kernel_main)

set(links_stem ${CMAKE_CURRENT_BINARY_DIR}/links-)
add_executable(standin_chain_app chain_app.cpp simulated_clock.cpp)
set_target_properties(standin_chain_app PROPERTIES ENABLE_EXPORTS ON)
foreach(build plain slow flawed gained)
  string(TOUPPER ${build} macro)
  add_custom_command(OUTPUT ${links_stem}${build}.cubin DEPENDS links.cu links.h VERBATIM
                     COMMAND ${CUWHY_NVCC} -cubin -arch=sm_90 -lineinfo -D${macro} ${CMAKE_CURRENT_SOURCE_DIR}/links.cu
                             -o ${links_stem}${build}.cubin)
  target_sources(standin_chain_app PRIVATE ${links_stem}${build}.cubin)
endforeach()
target_compile_options(standin_chain_app PRIVATE -g -O0)
target_compile_definitions(standin_chain_app PRIVATE STANDIN_LINKS_STEM="${links_stem}")
target_link_libraries(standin_chain_app PRIVATE standin_driver)

add_custom_target(standin DEPENDS standin_chain_app standin_kernel_app standin_app standin_profiling_app
                                  standin_steps standin_cupti standin_nvml)
