"""Runs a Python script under libfaketime, whose version 0.9.10 makes `time.sleep` fail with EINVAL."""

import runpy
import sys
import threading
import time

time.sleep = threading.Event().wait
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
