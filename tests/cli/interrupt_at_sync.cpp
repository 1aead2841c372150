// Preloaded into cuwhy, it presses Ctrl-C at the last moment at which a file is still half-written.
#include <unistd.h>

#include <csignal>

extern "C" int fsync(int /*fd*/) { return ::kill(::getpid(), SIGINT); }
