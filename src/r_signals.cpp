// R answers a crash by deleting its temporary folder, which a fork shares with its parent.

#include <csignal>

// [[Rcpp::export(rng = false)]]
void cpp_crash_plainly() {
  std::signal(SIGSEGV, SIG_DFL);
  std::signal(SIGILL, SIG_DFL);
#ifdef SIGBUS
  std::signal(SIGBUS, SIG_DFL);
#endif
}
