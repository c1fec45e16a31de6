"""What the grader says to the fork server."""

import signal
import struct

ORDER = struct.Struct("cqq")  # SPAWN, memory, disk; or END or STOP, pid, 0
REPLY = struct.Struct("qq")  # pid, slot; or exit status, 0
SPAWN, END, STOP = b"s", b"e", b"w"
WHERE = signal.SIGUSR2  # makes a worker write its frames and die
