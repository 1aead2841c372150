#include "standin/script.h"

int main(int count, char** arguments) { standin::run_steps({arguments + 1, arguments + count}); }
