// Ctrl-C, SIGTERM and SIGHUP cancel a save that is under way, so that it removes its temporary files. At any other
// time, and the second time, they end the program at once.
#pragma once

namespace datafs::shell {

void catch_interruptions();
/// Ends the program by the signal that came during a save, if one did.
void end_if_interrupted();

}  // namespace datafs::shell
