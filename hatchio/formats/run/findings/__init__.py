"""What costs a run time, and which code causes it: its waiting, and its I/O."""
