#pragma once

namespace standin {

// The calling thread is the program's own, so its sleeps advance the clock. Only one such thread may run at a time.
void drive_clock();

}  // namespace standin
