"""What the grader says to the fork server."""

import signal
import struct

# SPAWN, with memory, disk size and entries, largest file, processes and whether it makes copies;
# or END or STOP, with a pid.
ORDER = struct.Struct("cqqqqqq")
REPLY = struct.Struct("qq")  # pid and slot; or exit status and 0
SPAWN, END, STOP = b"s", b"e", b"w"
DESCRIPTORS = 6  # sent with SPAWN: frames in, frames out, stacks, and the three standard streams
WHERE = signal.SIGUSR2  # makes a worker write its frames and die
