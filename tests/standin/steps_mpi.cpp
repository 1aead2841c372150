// Steps that call Open MPI, which is loaded when the first of them runs.
#include <dlfcn.h>

#include <cstdlib>

#include "standin/script.h"

namespace standin {
namespace {

void* mpi_symbol(const char* name) {
  static void* const library = ::dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);
  require(library != nullptr, "Open MPI was not found");
  return ::dlsym(library, name);
}

void run_in_job(const Step& step) {
  reinterpret_cast<int (*)(int*, char***)>(mpi_symbol("MPI_Init"))(nullptr, nullptr);
  run_steps(step.block);
  reinterpret_cast<int (*)()>(mpi_symbol("MPI_Finalize"))();
}

void wait_for_ranks(const Step& /*step*/) {
  reinterpret_cast<int (*)(void*)>(mpi_symbol("MPI_Barrier"))(mpi_symbol("ompi_mpi_comm_world"));
}

void run_on_rank(const Step& step) {
  const char* rank = std::getenv("OMPI_COMM_WORLD_RANK");
  if (rank != nullptr && step.subject == rank) run_steps(step.block);
}

const Verbs kMpiVerbs{{"mpi", run_in_job}, {"barrier", wait_for_ranks}, {"rank", run_on_rank}};

}  // namespace
}  // namespace standin
